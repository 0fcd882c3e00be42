(namespace_definition name: (_) @name !body (#set! onwards)) @define.namespace
(namespace_definition name: (_) @name body: (_)) @define.namespace
(class_declaration name: (_) @name) @define.class
(interface_declaration name: (_) @name) @define.interface
(trait_declaration name: (_) @name) @define.trait
(enum_declaration name: (_) @name) @define.enum
(anonymous_class) @define.class
(function_definition name: (_) @name) @define.function
(method_declaration name: (_) @name) @define.function
[(anonymous_function) (arrow_function)] @define.function

(_ (visibility_modifier "private") (#set! private)) @mark
(method_declaration attributes: (_ (_ (attribute . (_) @_name))) (#match? @_name "(^|\\\\)Test$") (#set! test)) @mark

(namespace_use_declaration (namespace_name) @source body: (_) @prefix)
(namespace_use_clause . [(name) (qualified_name)] @import alias: (_)? @alias (#set! binds "last"))
(_
  ["require" "require_once" "include" "include_once"]
  [(string) @import (encapsed_string) @import (binary_expression right: (_) @import) (parenthesized_expression [(string) @import (binary_expression right: (_) @import)])]
  (#set! file))

(base_clause (_) @base)
(class_interface_clause (_) @base)
(use_declaration [(name) (qualified_name)] @base (#set! first))

(const_declaration (const_element . (name) @bind . (_) @body) (#set! listed "constant")) @whole
(enum_case name: (_) @bind (#set! listed "constant") (#set! own))
(property_declaration type: (_)? @type (property_element name: (variable_name (name) @bind) default_value: (_)? @body) (#set! listed) (#set! empty)) @whole
(property_promotion_parameter type: (_)? @type name: (variable_name (name) @bind) (#set! outer) (#set! listed)) @whole
(property_promotion_parameter type: (_)? @type name: (variable_name) @local)
(simple_parameter type: (_)? @type name: (_) @local)
(variadic_parameter type: (_)? @type name: (_) @local (#set! many))
(catch_clause type: (_) @type name: (_) @local)
(assignment_expression left: (variable_name) @local right: (_) @value)
(foreach_statement . (_) @value . (variable_name) @local (#set! each))
(pair (variable_name) @local)
(list_literal (variable_name) @local)
(by_ref (variable_name) @local)
(assignment_expression left: (member_access_expression object: (variable_name) @owner name: (name) @attach) right: (_) @value)

(return_statement (_) @return)
[(member_call_expression) (nullsafe_member_call_expression) (scoped_call_expression)] @call
(function_call_expression function: [(name) (qualified_name)] @call)
(object_creation_expression . [(name) (qualified_name)] @call (#set! type))
