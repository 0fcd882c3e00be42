// The globals of a mendcode workflow. Save this beside your scripts, and an editor will complete and check them.

type Effort = "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

interface ModelChoice {
  /** Any but `native` needs the full tier, and a `model`. */
  engine?: string;
  /** As PROVIDER/ID. */
  model?: string;
  effort?: Effort;
}

/** For `export const meta`, which holds only literals. Its model is that of every agent that names none. */
interface WorkflowMeta extends ModelChoice {
  name?: string;
  /** Also the objective that the contract's auditor is given. */
  description?: string;
  phases?: string[];
  /** A text describes an argument that is required. */
  args?: Record<string, string | { description?: string; default?: unknown }>;
  budget?: { agents?: number; tokens?: number | string; usd?: number | string; minutes?: number | string };
  contract?: ModelChoice & {
    /** Commands that must pass. */
    checks?: string[];
    /** Statements that a fresh read-only session must find true. */
    criteria?: string[];
    /** How often rejected work is sent to an agent before the run is blocked. */
    repairs?: number;
  };
}

interface AgentOptions extends ModelChoice {
  label?: string;
  /** Standing text for its model. */
  instructions?: string;
  /** Whether it may change files. Without a worktree, those are the checkout's. */
  write?: boolean;
  /** The name of a git worktree of the run's, which is made at first use; `true` gives it one to itself. */
  worktree?: string | boolean;
}

interface CheckOptions {
  label?: string;
  worktree?: string;
  seconds?: number;
  /** Throw unless it passes. */
  required?: boolean;
}

interface CheckResult {
  ok: boolean;
  state: "passed" | "failed" | "timedOut" | "refused";
  exitCode: number | null;
  output: string;
  command: string;
  seconds: number;
}

interface MergeResult {
  /** Whether there was no conflict. */
  ok: boolean;
  merged: string[];
  /** These were left out. */
  conflicts: { worktree: string; files: string[] }[];
  worktree: "integration";
  branch: string;
  commit: string;
  /** All that the integration branch changes. */
  files: string[];
  applied: boolean;
}

declare const args: Readonly<Record<string, any>>;

/** Runs a child session, and gives data that fits the JSON Schema. */
declare function agent<T = any>(prompt: string, options: AgentOptions & { schema: object }): Promise<T>;
/** Runs a child session, and gives its last message. */
declare function agent(prompt: string, options?: AgentOptions): Promise<string>;

/** Results come in the order given. If any fails, the first error is thrown once all have ended. */
declare function parallel<Tasks extends readonly unknown[] | []>(
  tasks: Tasks,
  options?: { limit?: number },
): Promise<{ -readonly [At in keyof Tasks]: ResultOf<Tasks[At]> }>;
declare function parallel<Task>(tasks: Iterable<Task>, options?: { limit?: number }): Promise<ResultOf<Task>[]>;
type ResultOf<Task> = Awaited<Task extends () => infer Result ? Result : Task>;

/** Passes each item through the stages, without waiting for the other items. */
declare function pipeline<Item>(
  items: Iterable<Item>,
  ...stages: ((value: any, item: Item, index: number) => unknown)[]
): Promise<any[]>;

/** Runs a command. The words of an array are quoted, so use one for any text that an agent gave. */
declare function check(command: string | string[], options?: CheckOptions): Promise<CheckResult>;

/** Waits for the user's answer, which is one of the options if there are any. */
declare function ask(question: string, options?: string[] | { options?: string[]; detail?: string }): Promise<string>;

/** Merges worktrees, or all whose agents have finished, on the integration branch. `apply` then asks the user. */
declare function merge(worktrees?: string[], options?: { apply?: boolean }): Promise<MergeResult>;
declare function merge(options: { apply?: boolean }): Promise<MergeResult>;

/** Gives the value that was first computed under this name, in this run. */
declare function memo<T>(name: string, compute: () => T | Promise<T>): Promise<T>;

declare function phase(name: string): void;
declare function phase<T>(name: string, work: () => T): T;
declare function log(...values: unknown[]): void;
interface Console {
  log(...values: any[]): void;
  info(...values: any[]): void;
  warn(...values: any[]): void;
  error(...values: any[]): void;
  debug(...values: any[]): void;
}
declare var console: Console;
declare function sleep(milliseconds: number): Promise<void>;
