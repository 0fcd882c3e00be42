; Each pattern with children takes this grammar some 20 ms to compile, unless its root is a wildcard.
(namespace_declaration name: (_) @name) @define.namespace
(file_scoped_namespace_declaration name: (_) @name (#set! onwards)) @define.namespace
([(class_declaration) (record_declaration)] @define.class (#set! named))
((struct_declaration) @define.struct (#set! named))
((enum_declaration) @define.enum (#set! named))
((interface_declaration) @define.interface (#set! named))
((delegate_declaration) @define.type (#set! named))
([(method_declaration) (constructor_declaration) (local_function_statement)] @define.function (#set! named))
(property_declaration type: (_) @returns name: (_) @name . (_) @body (#set! getter)) @define.property
[
  (lambda_expression) (anonymous_method_expression) (operator_declaration) (conversion_operator_declaration)
  (indexer_declaration) (destructor_declaration)
] @define.function
[(block) (for_statement) (foreach_statement) (using_statement) (catch_clause) (switch_expression_arm) (query_expression)] @define.block

(_ (modifier) @_word (#any-of? @_word "public" "protected" "internal") (#set! public)) @mark
(_ (modifier) @_word (#eq? @_word "const") (#set! listed "constant")) @mark
(_ ["class" "struct" "record"] body: (declaration_list (_) @mark) (#set! private))
(_
  (attribute_list (attribute name: (_) @_name))
  (#match? @_name "(^|[.])(Fact|Theory|Test|TestCase|TestCaseSource|TestMethod|DataTestMethod)$")
  (#set! test)) @mark
(_ parameters: (parameter_list . (parameter (modifier) @_word)) (#eq? @_word "this") (#set! anywhere)) @mark

(using_directive !name (_) @import . ";" (#set! all) (#set! relative))
(using_directive "global" !name (_) @import . ";" (#set! all) (#set! export))
(using_directive name: (_) @alias (_) @import . ";" (#set! relative))

(base_list [(identifier) (qualified_name) (generic_name) (primary_constructor_base_type)] @base)

(type_parameter name: (_) @generic)
(type_parameter_constraints_clause . (identifier) @generic (type_parameter_constraint type: (_) @type))
(_ (variable_declaration type: (_) @type (variable_declarator name: (_) @bind (_)? @value)) (#set! listed)) @whole
(enum_member_declaration name: (_) @bind (#set! listed "constant") (#set! own))
(parameter type: (_)? @type name: (_) @bind)
(parameter_list type: (_) @type name: (_) @bind)
(implicit_parameter) @bind
(foreach_statement type: (_) @type left: (identifier) @bind right: (_) @value (#set! each))
(catch_declaration type: (_) @type name: (_) @bind)
(declaration_expression type: (_) @type name: (_) @bind)
(declaration_pattern type: (_) @type name: (_) @bind)
(_ parameters: (parameter_list . (parameter (modifier) @_word type: (_) @owner)) (#eq? @_word "this") (#set! extension)) @attach

(invocation_expression function: (_) @call arguments: (_) @arguments (#set! counted))
(object_creation_expression type: (_) @call (#set! type))
(variable_declaration type: (_) @call (variable_declarator (implicit_object_creation_expression)) (#set! type))
(constructor_initializer "base" @call)
(constructor_initializer "this" @call (#set! type))
