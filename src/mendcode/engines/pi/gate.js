// pi runs its tools unasked. Loaded for one run, this puts each call to mendcode first.
import { VERSION } from "@earendil-works/pi-coding-agent";

// Taken out, so that no command inherits the token.
const bridge = JSON.parse(process.env.MENDCODE_BRIDGE ?? "null");
delete process.env.MENDCODE_BRIDGE;

export default function (pi) {
  if (bridge) pi.registerMcpServer(bridge.name, bridge.server);
  pi.on("session_start", (_event, context) => context.ui.setStatus("mendcode", VERSION));
  pi.on("tool_call", async ({ toolCallId, toolName, input }, context) => {
    const call = JSON.stringify({ toolCallId, toolName, input });
    // Without the signal, an abort would wait for this answer.
    const answer = await context.ui.input("mendcode", call, { signal: context.signal });
    return answer === "allow" ? undefined : { block: true, reason: answer ?? "Not run: the turn was stopped." };
  });
}
