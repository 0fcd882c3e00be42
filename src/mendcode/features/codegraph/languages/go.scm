(function_declaration name: (_) @name) @define.function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @define.function
(method_elem name: (_) @name) @define.function
[(func_literal) (function_type)] @define.function
(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @define.struct
(type_spec name: (_) @name type: (interface_type "{" @body)) @define.interface
(type_spec name: (_) @name) @define.type
([(struct_type) (interface_type)] @define.class (#set! fallback))
[
  (block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
  (expression_case) (type_case) (default_case) (communication_case)
] @define.block

(source_file (package_clause (_) @_name) (#match? @_name "_test$") (#set! suffix "_test")) @mark

(import_spec !name path: (_) @import (#set! binds "package"))
(import_spec name: (package_identifier) @alias path: (_) @import)
(import_spec name: (dot) path: (_) @import (#set! all))

(field_declaration !name type: (_) @base)
(interface_type (type_elem . (_) @base .))

(type_parameter_declaration name: (_) @generic type: (_) @type)
(type_alias name: (_) @bind type: (_) @type (#set! listed "type"))
(field_declaration name: (_) @bind type: (_) @type (#set! listed))
(field_declaration !name type: [(type_identifier) @bind (qualified_type name: (_) @bind)] @type)
(parameter_declaration name: (_) @bind type: (_) @type)
(variadic_parameter_declaration name: (_) @bind type: (_) @type (#set! many))
(const_spec name: (identifier) @bind type: (_)? @type (#set! listed "constant"))
(var_spec name: (identifier) @bind type: (_) @type (#set! listed))
(var_spec . name: (identifier) @bind !type value: (expression_list . (_) @value) (#set! listed))
(var_spec name: (identifier) @bind (#set! listed) (#set! weak))
(short_var_declaration left: (expression_list . (identifier) @bind) right: (expression_list . (_) @value))
(short_var_declaration left: (expression_list (_) . (identifier) @bind) right: (_) @after)
(range_clause left: (expression_list . (identifier) @bind) right: (_) @after)
(range_clause left: (expression_list (_) . (identifier) @bind) right: (_) @value (#set! each))
(receive_statement left: (expression_list (identifier) @bind))
(type_switch_statement alias: (expression_list (identifier) @bind) value: (_) @after)

(call_expression function: (_) @call)
(composite_literal type: [(type_identifier) (qualified_type) (generic_type)] @call (#set! type))
(type_conversion_expression type: (generic_type) @call (#set! type))
