(class_heritage (_) @base)
(field_definition property: (_) @label value: [(arrow_function) (function_expression)] @define.function) @whole
(field_definition property: (_) @bind value: (_)? @value (#set! listed) (#set! empty))
(formal_parameters (identifier) @bind)
(lexical_declaration (variable_declarator name: (identifier) @bind value: (_)? @value) (#set! listed) (#set! empty))
(variable_declaration (variable_declarator name: (identifier) @bind value: (_)? @value) (#set! listed) (#set! empty) (#set! hoisted))
