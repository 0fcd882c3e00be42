(function_definition name: (_) @name (#set! top)) @define.function

(command name: (command_name (word) @_command) . argument: (_) @import (#any-of? @_command "source" ".") (#set! file) (#set! all))

; Only names in capitals, since a variable may have the name of a function.
(program (variable_assignment name: (variable_name) @bind value: (_)? @body) (#match? @bind "^[A-Z][A-Z0-9_]*$") (#set! listed))
(program
  (declaration_command (variable_assignment name: (variable_name) @bind value: (_)? @body)) @whole
  (#match? @bind "^[A-Z][A-Z0-9_]*$")
  (#set! listed))

(command name: (command_name (word) @call))
(command name: (command_name (word) @_command) . argument: (word) @call (#eq? @_command "trap"))
