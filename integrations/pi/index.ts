// Memory for Pi. This folder only translates: every decision is made by the `memory-mcp` program.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Program } from "./program.ts";
import { followSession, offerResources } from "./session.ts";
import { Taste } from "./taste.ts";
import { provideTools } from "./tools.ts";

export default function (pi: ExtensionAPI): void {
  if (!isFirstCopy(pi)) return;
  const program = new Program();
  if (process.env.MEMORY_MCP_BRIDGE !== "0") provideTools(pi, program);
  if (!program.installed) offerResources(pi, program);
  const taste = new Taste(pi, program);
  if (program.hooks) followSession(pi, program, taste);
}

/** `memory-mcp install` and `pi install` can each have left a copy. Both read the same settings. */
function isFirstCopy(pi: ExtensionAPI): boolean {
  const roll = { answered: false };
  pi.events.emit("memory-mcp:roll-call", roll);
  if (roll.answered) return false;
  pi.events.on("memory-mcp:roll-call", (later) => Object.assign(later as object, { answered: true }));
  return true;
}
