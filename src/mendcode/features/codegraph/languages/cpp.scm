(namespace_definition name: (_) @name) @define.namespace
(namespace_definition !name (#set! static)) @define.namespace
(namespace_definition "inline" (#set! transparent)) @mark
(class_specifier name: [(type_identifier) (qualified_identifier)] @name body: (_) (#set! internal)) @define.class
(struct_specifier name: (qualified_identifier) @name body: (_) (#set! internal)) @define.struct
(class_specifier name: (template_type name: (_) @label) body: (_)) @define.class
(struct_specifier name: (template_type name: (_) @label) body: (_)) @define.struct
(function_definition
  !type
  declarator: (function_declarator
    declarator: (identifier) @_macro
    parameters: (parameter_list . (_ type: (_) @owner) . (_ type: (_) @label) .))
  (#match? @_macro "^(TYPED_)?TEST(_[FP])?$")) @define.test
(lambda_expression) @define.function
[(for_range_loop) (if_statement) (catch_clause)] @define.block

(field_declaration default_value: (number_literal) (#set! function "function")) @mark
((access_specifier) @mark (#eq? @mark "private") (#set! private) (#set! until "access_specifier"))
(class_specifier body: (field_declaration_list "{" @mark) (#set! private) (#set! until "access_specifier"))
(friend_declaration (_) @mark (#set! function ""))

(using_declaration "namespace" (_) @import (#set! all) (#set! relative))
(using_declaration "using" . (qualified_identifier) @import (#set! binds "last") (#set! relative))
(namespace_alias_definition name: (_) @alias (_) @import (#set! relative))

(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)

(template_declaration parameters: (template_parameter_list (_ . (type_identifier) @generic)) . (_) @within)
(alias_declaration name: (_) @bind type: (_) @type (#set! listed "type") (#set! internal))
(structured_binding_declarator (identifier) @bind)
(for_range_loop type: (_) @type declarator: (_) @declarator right: (_) @value (#set! each))
(abstract_function_declarator parameters: (parameter_list (_ type: (_) @type declarator: (_) @declarator)))
(catch_clause parameters: (parameter_list (_ type: (_) @type declarator: (_) @declarator)))
; `Lock lock(mutex);` reads as the declaration of a function.
(compound_statement (declaration type: (_) @type declarator: (function_declarator declarator: (identifier) @bind)))

(new_expression type: (_) @call (#set! type))
(compound_literal_expression type: [(type_identifier) (qualified_identifier) (template_type)] @call (#set! type))
(compound_statement
  (declaration
    type: [(type_identifier) (qualified_identifier) (template_type)] @call
    declarator: [(identifier) (function_declarator) (init_declarator declarator: (identifier) value: [(argument_list) (initializer_list)])])
  (#set! type))
(qualified_identifier
  name: (template_function name: (_) @_maker arguments: (template_argument_list . (_) @call))
  (#any-of? @_maker "make_unique" "make_shared")
  (#set! type))
