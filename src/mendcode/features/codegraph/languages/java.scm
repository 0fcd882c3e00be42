(package_declaration [(identifier) (scoped_identifier)] @name (#set! onwards)) @define.namespace
(class_declaration name: (_) @name) @define.class
(record_declaration name: (_) @name) @define.class
(enum_declaration name: (_) @name) @define.enum
(interface_declaration name: (_) @name) @define.interface
(annotation_type_declaration name: (_) @name) @define.interface
(object_creation_expression (class_body) @define.class)
(enum_constant body: (_) @define.class)
(method_declaration name: (_) @name) @define.function
(annotation_type_element_declaration name: (_) @name) @define.function
(constructor_declaration name: (_) @name) @define.function
(compact_constructor_declaration name: (_) @name) @define.function
(record_declaration parameters: (formal_parameters (formal_parameter name: (_) @name) @define.function))
(lambda_expression) @define.function
[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement) (switch_rule)] @define.block

(_ (modifiers "private") (#set! private)) @mark
(field_declaration (modifiers "static" "final") (#set! listed "constant")) @mark
(method_declaration
  (modifiers (_ name: (_) @_name))
  (#match? @_name "(^|[.])(Test|ParameterizedTest|RepeatedTest|TestFactory)$")
  (#set! test)) @mark

(import_declaration (scoped_identifier) @import . ";" (#set! binds "last"))
(import_declaration [(identifier) (scoped_identifier)] @import (asterisk) (#set! all))

(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))
(object_creation_expression type: (_) @base (class_body) @owner)

(type_parameter (type_identifier) @generic (type_bound)? @type)
(field_declaration type: (_) @type declarator: (_ name: (_) @bind value: (_)? @body) (#set! listed)) @whole
(constant_declaration type: (_) @type declarator: (_ name: (_) @bind value: (_)? @body) (#set! listed "constant")) @whole
(enum_constant name: (_) @bind body: (_)? @body (#set! listed "constant") (#set! own))
(record_declaration parameters: (formal_parameters (formal_parameter type: (_) @type name: (_) @bind)) (#set! outer))
(local_variable_declaration type: (_) @type declarator: (_ name: (_) @bind value: (_)? @value))
(formal_parameter type: (_) @type name: (_) @bind)
(spread_parameter (_) @type . (variable_declarator name: (_) @bind) (#set! many))
(catch_formal_parameter (catch_type) @type name: (_) @bind)
(resource type: (_) @type name: (_) @bind value: (_) @value)
(enhanced_for_statement type: (_) @type name: (_) @bind value: (_) @value (#set! each))
(instanceof_expression right: (_) @type name: (_) @bind)
(type_pattern (_) @type . (identifier) @bind)
(record_pattern_component (_) @type . (identifier) @bind)
(lambda_expression parameters: (identifier) @bind)
(inferred_parameters (identifier) @bind)

(method_invocation arguments: (_) @arguments (#set! counted)) @call
(method_reference) @call
(method_reference . (_) @call "new")
(object_creation_expression type: (_) @call (#set! type))
(explicit_constructor_invocation constructor: (super) @call)
(explicit_constructor_invocation constructor: (this) @call (#set! type))
