; What C and C++ share.
(function_definition type: (_)? @type declarator: (_) @declarator (#set! function "function")) @whole
(declaration type: (_)? @type declarator: (_) @declarator (#set! function "declaration") (#set! listed)) @whole
(field_declaration type: (_) @type declarator: (_) @declarator (#set! function "declaration") (#set! listed)) @whole
(type_definition type: (_) @type declarator: (_) @declarator (#set! listed "type") (#set! internal) (#set! fallback)) @whole

(struct_specifier name: (type_identifier) @name body: (_) (#set! internal)) @define.struct
(union_specifier name: (type_identifier) @name body: (_) (#set! internal)) @define.struct
(enum_specifier name: (type_identifier) @name body: (_) (#set! internal)) @define.enum
(type_definition
  type: [(struct_specifier !name body: (_)) (union_specifier !name body: (_))] @define.struct
  . declarator: (type_identifier) @name
  (#set! internal)) @whole
(type_definition type: (enum_specifier !name body: (_)) @define.enum . declarator: (type_identifier) @name (#set! internal)) @whole
[(struct_specifier !name) (union_specifier !name)] @define.class
(preproc_function_def name: (_) @name (#set! top) (#set! internal)) @define.macro
(function_definition) @define.function
[(compound_statement) (for_statement)] @define.block

(_ (storage_class_specifier "static") (#set! static)) @mark

(preproc_include path: [(string_literal) (system_lib_string)] @import (#set! file) (#set! include))

(preproc_def name: (_) @bind value: (_) @body (#set! listed "macro") (#set! top) (#set! internal))
(preproc_params (identifier) @bind)
(enumerator name: (_) @bind (#set! listed "constant") (#set! internal))

(call_expression function: (_) @call)
(preproc_function_def value: (_) @call (#set! text))
