// Gives the model the server's tools: through Pi's own MCP client, or through ours where that is absent.

import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Child, type Program, quietly, textOf, within } from "./program.ts";

const FIRST_TURN_WAIT_MS = 10_000;
const REQUEST_LIMIT_MS = 60_000;

interface Tool {
  name: string;
  description?: string;
  inputSchema: ToolDefinition["parameters"];
  annotations?: ToolDefinition["annotations"];
}

interface Packet {
  id?: number;
  method?: string;
  result?: unknown;
  error?: { message: string };
}

export function provideTools(pi: ExtensionAPI, program: Program): void {
  let bridge: Bridge | undefined;
  let starting: Promise<void> | undefined;

  pi.on("session_start", quietly((_event, ctx) => {
    // Registering a server that nothing connects is shown to the user as an error.
    if (pi.getCommands().some(({ sourceInfo }) => sourceInfo.path === "builtin:mcp")) {
      const [command, ...args] = program.argv("serve");
      const env = Object.fromEntries(Object.entries(program.env).map(([key, text]) => [key, literal(text)]));
      pi.registerMcpServer(program.name, { command, args, env, exposure: "direct" });
      return;
    }
    bridge = new Bridge(pi, program, ctx.cwd);
    starting = bridge.register().catch(quietly((error: Error) => ctx.ui.notify(error.message, "warning")));
  }));

  pi.on("before_agent_start", quietly(async () => {
    if (starting) await within(FIRST_TURN_WAIT_MS, starting);
    starting = undefined;
  }));

  pi.on("session_shutdown", quietly(() => bridge?.stop()));
}

/** In a server's `env`, Pi expands `$NAME` and runs a value that starts with `!`. */
function literal(text: string): string {
  return text.replace(/\$|^!/g, "$$$&");
}

/** Registers the tools under the names that Pi's client gives them, and restarts a server that died. */
class Bridge {
  private connection: Connection | undefined;
  private readonly pi: ExtensionAPI;
  private readonly program: Program;
  private readonly cwd: string;

  constructor(pi: ExtensionAPI, program: Program, cwd: string) {
    this.pi = pi;
    this.program = program;
    this.cwd = cwd;
  }

  async register(): Promise<void> {
    const { tools } = await this.request<{ tools: Tool[] }>("tools/list", {});
    for (const { name, description = "", inputSchema, annotations } of tools) {
      this.pi.registerTool({
        name: `mcp__${this.program.name}__${name}`.replace(/\W/g, "_"),
        label: `${this.program.name} ${name}`,
        description,
        parameters: inputSchema,
        annotations,
        execute: async (_id, input, signal) => {
          type Result = { content: { type: string; text?: string }[]; isError?: boolean };
          const result = await this.request<Result>("tools/call", { name, arguments: input }, signal);
          // Throwing is how a Pi tool reports an error to the model.
          if (result.isError) throw new Error(textOf(result.content));
          return { content: [{ type: "text", text: textOf(result.content) }], details: undefined };
        },
      });
    }
  }

  async stop(): Promise<void> {
    await this.connection?.close();
  }

  private request<T>(method: string, params: object, signal?: AbortSignal): Promise<T> {
    if (!this.connection?.open) this.connection = new Connection(this.program.start(["serve"], this.cwd));
    return this.connection.request(method, params, signal);
  }
}

/** One server process. Pi packages cannot count on an MCP library, and three methods need none. */
class Connection {
  open = true;
  private lastId = 0;
  private readonly waiting = new Map<number, (packet: Packet) => void>();
  private readonly child: Child;
  private readonly greeted: Promise<void>;

  constructor(child: Child) {
    this.child = child;
    child.receive<Packet>((packet) => {
      if (packet.id !== undefined && !packet.method) this.waiting.get(packet.id)?.(packet);
    });
    void child.ended.then(() => {
      this.open = false;
    });
    const clientInfo = { name: "memory-mcp-pi", version: "1" };
    this.greeted = this.exchange("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo })
      .then(() => child.send({ jsonrpc: "2.0", method: "notifications/initialized" }));
  }

  /** A call is never sent twice, because a write may have happened before the server died. */
  request<T>(method: string, params: object, signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      const cancel = () => reject(new Error("The call was cancelled."));
      signal?.addEventListener("abort", cancel);
      this.greeted
        .then(() => (signal?.aborted ? cancel() : this.exchange(method, params)))
        .then((result) => resolve(result as T), reject)
        .finally(() => signal?.removeEventListener("abort", cancel));
    });
  }

  close(): Promise<void> {
    this.open = false;
    return this.child.stop();
  }

  private async exchange(method: string, params: object): Promise<unknown> {
    const id = ++this.lastId;
    const answer = new Promise<Packet>((resolve) => this.waiting.set(id, resolve));
    this.child.send({ jsonrpc: "2.0", id, method, params });
    const packet = await within(REQUEST_LIMIT_MS, Promise.race([answer, this.child.ended]));
    this.waiting.delete(id);
    if (typeof packet !== "object") {
      void this.close();
      const reason = this.child.complaint.trim().split("\n").at(-1);
      throw new Error(`The memory server did not answer. ${reason}`.trim());
    }
    if (packet.error) throw new Error(packet.error.message);
    return packet.result;
  }
}
