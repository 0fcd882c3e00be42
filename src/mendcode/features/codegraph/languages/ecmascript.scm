; What JavaScript and TypeScript share.
[(function_declaration name: (_) @name) (generator_function_declaration name: (_) @name)] @define.function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @define.function
(method_definition ["get" "set"] (#set! getter)) @mark
(class_declaration name: (_) @name) @define.class
[(arrow_function) (function_expression) (generator_function) (method_definition)] @define.function
(function_expression name: (_) @label) @define.function
(class) @define.class
(object) @define.object
[(statement_block) (for_statement) (for_in_statement) (catch_clause)] @define.block

(variable_declarator name: (identifier) @label value: [(arrow_function) (function_expression) (generator_function)] @define.function) @whole
(variable_declarator name: (identifier) @label value: (class) @define.class) @whole
(variable_declarator name: (identifier) @label value: (object) @define.object) @whole
(pair key: (property_identifier) @label value: [(arrow_function) (function_expression) (generator_function)] @define.function) @whole
(assignment_expression left: (identifier) @label right: [(arrow_function) (function_expression)] @define.function) @whole
(assignment_expression
  left: (member_expression object: (_) @owner property: (_) @label)
  right: [(arrow_function) (function_expression) (generator_function)] @define.function) @whole
(export_statement "default" @label value: [(arrow_function) (function_expression !name)] @define.function) @whole
(call_expression
  function: (identifier) @_runner
  arguments: (arguments . (string . (string_fragment) @label) . [(arrow_function) (function_expression)] @define.test)
  (#any-of? @_runner "it" "test")) @whole

(import_statement . source: (_) @import)
(import_statement (import_clause (identifier) @alias) source: (_) @import (#set! name "default"))
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (_) @import)
(import_statement (import_clause (named_imports (import_specifier name: _ @name alias: _? @alias))) source: (_) @import)
(export_statement (export_clause (export_specifier name: _ @name alias: _? @alias)) source: (_) @import (#set! export))
(export_statement (namespace_export (identifier) @alias) source: (_) @import (#set! export))
(export_statement "*" source: (_) @import (#set! export) (#set! all))
(call_expression function: [(identifier) (import)] @_loader arguments: (arguments . (string) @import) (#any-of? @_loader "require" "import"))

(export_statement !source (export_clause (export_specifier name: (_) @export alias: _? @alias)))
(export_statement declaration: (_ name: (_) @export))
(export_statement declaration: (_ (variable_declarator name: (identifier) @export)))
(export_statement declaration: (_ (variable_declarator name: (object_pattern (shorthand_property_identifier_pattern) @export))))
(export_statement "default" declaration: (_ name: (_) @export) (#set! name "default"))
(variable_declarator
  name: (identifier) @export
  value: (assignment_expression) @_assigned
  (#match? @_assigned "^(exports *= *)?module[.]exports *=")
  (#set! name "=")
  (#set! only))
(export_statement "default" @export value: (_) @value (#set! name "default"))

(variable_declarator name: (object_pattern (shorthand_property_identifier_pattern) @bind @member) value: (_) @value)
(variable_declarator name: (object_pattern (pair_pattern key: (_) @member value: (identifier) @bind)) value: (_) @value)
(object_pattern (shorthand_property_identifier_pattern) @bind (#set! weak))
(pair_pattern value: (identifier) @bind (#set! weak))
(object_assignment_pattern left: (shorthand_property_identifier_pattern) @bind)
(assignment_pattern left: (identifier) @bind)
(array_pattern (identifier) @bind)
(rest_pattern (identifier) @bind)
(arrow_function parameter: (identifier) @bind)
(catch_clause parameter: (identifier) @bind)
(for_in_statement left: (identifier) @bind right: (_) @value (#set! each))
(function_expression name: (_) @bind) @value
(pair key: (property_identifier) @bind value: (_) @value)
(object (shorthand_property_identifier) @bind @value)
(object (spread_element (_) @base))
(assignment_expression left: (identifier) @assign right: (_) @value)
(assignment_expression left: (member_expression object: (_) @owner property: (_) @attach) right: (_) @value)

(call_expression
  function: [(identifier) (member_expression)] @_inherits
  arguments: (arguments . (_) @owner . (_) @base)
  (#match? @_inherits "(^|[.])(inherits|setPrototypeOf)$"))

(return_statement (_) @return)
(arrow_function body: (expression) @return)
(call_expression function: (_) @call)
(new_expression constructor: (_) @call)
(decorator [(identifier) (member_expression)] @call)
