(abstract_class_declaration name: (_) @name) @define.class
(interface_declaration name: (_) @name) @define.interface
(enum_declaration name: (_) @name) @define.enum
(internal_module name: (identifier) @name) @define.namespace
(function_signature name: (_) @name) @define.function
[(method_signature name: (property_identifier) @name) (abstract_method_signature name: (property_identifier) @name)] @define.function
(type_alias_declaration name: (_) @name value: (object_type)) @define.interface
[(function_type) (constructor_type) (call_signature) (construct_signature) (index_signature)] @define.function
(type_annotation (object_type) @define.object)
(public_field_definition name: (_) @label value: [(arrow_function) (function_expression)] @define.function) @whole
(method_definition (accessibility_modifier "private") (#set! private)) @mark

(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)

(import_require_clause (identifier) @alias source: (_) @import)
(export_statement "=" @export (_) @value (#set! name "="))

(type_parameter name: (_) @generic constraint: (_)? @type)
(type_alias_declaration name: (_) @bind value: (_) @type @body (#set! listed "type") (#set! fallback))
(public_field_definition name: (_) @bind type: (_)? @type value: (_)? @value (#set! listed) (#set! empty))
(property_signature name: (_) @bind type: (_) @type (#set! listed))
(required_parameter pattern: (identifier) @bind type: (_)? @type)
(optional_parameter pattern: (identifier) @bind type: (_)? @type)
(required_parameter pattern: (object_pattern (shorthand_property_identifier_pattern) @bind @member) type: (_) @type)
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @bind type: (_)? @type (#set! outer))
(lexical_declaration (variable_declarator name: (identifier) @bind type: (_)? @type value: (_)? @value) (#set! listed) (#set! empty))
(variable_declaration (variable_declarator name: (identifier) @bind type: (_)? @type value: (_)? @value) (#set! listed) (#set! empty) (#set! hoisted))
