// The globals of a workflow, as workflow.d.ts declares them.
(function (host, given) {
  "use strict";
  const remembered = new Set(given.remembered);
  const memos = new Map();
  let uses = 0;
  let told = 0;

  function request(kind, data) {
    uses++;
    return host.request(kind, data);
  }

  function tell(kind, text) {
    uses++;
    if (told++ <= given.mostNotes) host.tell(kind, text.slice(0, given.longestLine));
  }

  function optionsOf(name, options) {
    if (options === undefined || (typeof options === "object" && !Array.isArray(options))) return options;
    throw new TypeError(`the options of ${name}() are an object`);
  }

  function listOf(name, items) {
    if (typeof items === "object" && items?.[Symbol.iterator]) return [...items];
    throw new TypeError(`${name}() takes an array${items instanceof Promise ? ": put `await` before the promise" : ""}`);
  }

  function frozen(value) {
    if (typeof value === "object" && value) Object.values(Object.freeze(value)).forEach(frozen);
    return value;
  }

  // It lets all of them end, so that nothing paid for is lost, and the error does not depend on their timing.
  async function all(promises) {
    const ends = await Promise.allSettled(promises);
    const errors = ends.filter((end) => end.status === "rejected").map((end) => end.reason);
    if (!errors.length) return ends.map((end) => end.value);
    const tags = [...new Set(errors.flatMap((each) => each?.tags ?? []))];
    if (errors[0] instanceof Error) Reflect.defineProperty(errors[0], "tags", { value: tags, writable: true });
    throw errors[0];
  }

  function parallel(tasks, options) {
    if (options instanceof Promise || typeof options === "function") throw new TypeError("parallel() takes one array: parallel([a, b])");
    const { limit = Infinity, ...others } = optionsOf("parallel", options) ?? {};
    if (!(limit >= 1) || Object.keys(others).length) throw new TypeError("parallel() takes only `limit`, of 1 or more");
    const list = listOf("parallel", tasks);
    const results = [];
    // A task that fails keeps its place. What started in it would depend on the failure, and be repeated by a retry.
    const work = async () => {
      while (results.length < list.length) {
        const task = list[results.length];
        const at = results.push(null) - 1;
        results[at] = (async () => (typeof task === "function" ? task() : task))();
        await results[at];
      }
    };
    return Promise.allSettled(Array.from({ length: Math.min(limit, list.length) }, work)).then(() => all(results));
  }

  function pipeline(items, ...stages) {
    stages = stages.flat();
    if (!stages.every((stage) => typeof stage === "function")) throw new TypeError("pipeline()'s stages are functions");
    const pass = async (item, index) => {
      let value = await item;
      for (const stage of stages) value = await stage(value, item, index);
      return value;
    };
    return all(listOf("pipeline", items).map(pass));
  }

  function compute(name, make) {
    if (remembered.has(name)) return request("memo", { name });
    const before = uses;
    const value = host.apart(name, make);
    // One that waits or calls the API is run on a replay too, since its calls have their places in the journal.
    if (value instanceof Promise) return value.then((value) => request("memo", { name, value }));
    return request("memo", { name, value, isPure: uses === before });
  }

  function memo(name, make) {
    if (typeof name !== "string" || typeof make !== "function") throw new TypeError("memo() takes a name and a function");
    if (!memos.has(name)) memos.set(name, compute(name, make));
    return memos.get(name);
  }

  function phase(name, work) {
    tell("phase", String(name));
    return work?.();
  }

  function merge(worktrees, options) {
    if (typeof worktrees === "object" && !Array.isArray(worktrees)) return merge(undefined, worktrees ?? options);
    return request("merge", { worktrees, ...optionsOf("merge", options) });
  }

  const log = (...values) => tell("log", host.asText(values));
  return {
    agent: (prompt, options) => request("agent", { ...optionsOf("agent", options), prompt }),
    check: (command, options) => request("check", { ...optionsOf("check", options), command }),
    ask: (text, options) => request("ask", { ...(Array.isArray(options) ? { options } : optionsOf("ask", options)), text }),
    sleep: (milliseconds) => request("sleep", { milliseconds }).then(() => {}),
    args: frozen(given.args),
    console: { log, info: log, warn: log, error: log, debug: log },
    parallel,
    pipeline,
    merge,
    memo,
    phase,
    log,
  };
});
