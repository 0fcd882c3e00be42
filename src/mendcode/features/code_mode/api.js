// A program's globals.
(function (host, given) {
  "use strict";
  const { logLines, logCharacters } = given;
  let lines = 0;

  // One line more than is kept, by which the daemon knows that some are missing.
  function log(...values) {
    if (lines++ <= logLines) host.tell("log", host.asText(values).slice(0, logCharacters));
  }

  const toolCalled = (name) => (input = {}) => host.request("call", { name, arguments: input });
  // The language looks for these on any object that is awaited or printed.
  const isTool = (name) => typeof name === "string" && name !== "then" && name !== "toJSON";

  return {
    tools: new Proxy({}, { get: (_target, name) => (isTool(name) ? toolCalled(name) : undefined) }),
    console: { log, info: log, warn: log, error: log, debug: log },
  };
})
