// What surrounds a script. It evaluates to one function, through which process.py does everything.
(function () {
  "use strict";
  const { parse, stringify } = JSON;
  const waiting = new Map();
  let sent = [];
  let end = null;
  let requests = 0;
  let now = 0;
  let random;
  let firstLine;

  // The script is evaluated below so many blank lines, so its frames are those with greater numbers.
  function lineOf(error) {
    const lines = [...String(error.stack).matchAll(/<input>:(\d+)/g)].map((match) => match[1] - firstLine);
    return lines.find((line) => line > 0) ?? 0;
  }

  function asData(_key, value) {
    if (value instanceof Promise) throw new TypeError("a promise is not data: put `await` before it");
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    return value instanceof Error ? String(value) : value;
  }

  const asJson = (value) => stringify(value, asData) ?? "null";

  // sfc32, seeded by a hash of the text.
  function generator(seed) {
    const state = [0x9e3779b9, 0x243f6a88, 0xb7e15162, 1];
    const next = () => {
      const [a, b, c, d] = state;
      const sum = (a + b + d) | 0;
      state[0] = b ^ (b >>> 9);
      state[1] = (c + (c << 3)) | 0;
      state[2] = (((c << 21) | (c >>> 11)) + sum) | 0;
      state[3] = (d + 1) | 0;
      return sum >>> 0;
    };
    for (let at = 0; at < seed.length + 16; at++) {
      state[0] ^= seed.charCodeAt(at) || 0;
      next();
    }
    return () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
  }

  function replaceClock() {
    const RealDate = Date;
    RealDate.now = () => now;
    globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
      apply: () => new RealDate(now).toString(),
      construct: (_target, parts, kind) => Reflect.construct(RealDate, parts.length ? parts : [now], kind),
    });
    const began = now;
    Object.defineProperty(globalThis, "performance", { value: { now: () => now - began }, configurable: true });
  }

  function hostFor(seed) {
    return {
      request(kind, data) {
        const error = new Error();
        const id = requests++;
        const text = asJson({ id, kind, data, line: lineOf(error) }); // a toJSON may send something itself
        sent.push(text);
        return new Promise((resolve, reject) => waiting.set(id, { resolve, reject, error }));
      },
      tell: (kind, data) => void sent.push(asJson({ id: null, kind, data, line: 0 })),
      copy: (value) => parse(asJson(value)),
      asText: (values) => values.map((each) => (typeof each === "object" && !(each instanceof Error) ? asJson(each) : String(each))).join(" "),
      // With random numbers of its own, so that leaving it out changes nobody else's.
      apart(name, work) {
        const outer = random;
        random = generator(`${seed} ${name}`);
        try {
          return work();
        } finally {
          random = outer;
        }
      },
    };
  }

  function fail(thrown) {
    if (thrown instanceof Error) {
      const { name, message } = thrown;
      end = { error: { name: String(name), message: String(message), line: lineOf(thrown), tags: thrown.tags } };
    } else {
      // QuickJS throws null when it has no memory left for an error.
      const said = thrown === null ? ["InternalError", "out of memory"] : ["", typeof thrown === "object" ? stringify(thrown) : String(thrown)];
      end = { error: { name: said[0], message: said[1], line: 0 } };
    }
  }

  const operations = {
    prepare(text, api) {
      const start = parse(text);
      ({ at: now, firstLine } = start);
      random = generator(start.seed);
      Math.random = () => random();
      replaceClock();
      // They would show the garbage collector's timing, or block.
      for (const name of ["WeakRef", "FinalizationRegistry", "SharedArrayBuffer", "Atomics"]) delete globalThis[name];
      Object.assign(globalThis, api(hostFor(start.seed), start.given));
    },
    run(main) {
      main().then((value) => void (end = { value: parse(asJson(value)) })).catch(fail);
    },
    deliver(text) {
      const { id, at, value, error: message, tag } = parse(text);
      const { resolve, reject, error } = waiting.get(id);
      waiting.delete(id);
      now = Math.max(now, at);
      if (message === undefined) resolve(value);
      else reject(Object.defineProperty(Object.assign(error, { message }), "tags", { value: [tag], writable: true }));
    },
    take() {
      const text = `{"sent":[${sent.join()}],"end":${stringify(end)}}`;
      sent = [];
      return text;
    },
  };
  return (name, first, second) => operations[name](first, second);
})();
