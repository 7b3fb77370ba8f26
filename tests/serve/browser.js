// Starts `wald serve` and opens its page in headless Chromium.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const WALD = process.env.WALD ?? join(ROOT, "build/wald");

export function launch() {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? places.find(existsSync);
  if (!executablePath) throw new Error("The page's tests need chromium on the PATH, or CHROMIUM.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export async function serve(...words) {
  const stdio = ["ignore", "pipe", "inherit"];
  const server = spawn(WALD, ["serve", ...words], { cwd: ROOT, stdio });
  const ended = once(server, "exit");
  for await (const line of createInterface(server.stdout))
    return { url: /http:\S+/.exec(line)[0], stop: () => (server.kill(), ended) };
  throw new Error("wald serve printed no address");
}

// Waits until there are cards, and no figure on show is out of date.
export function settled(page) {
  return page.waitForFunction(
    () => document.querySelector(".card") && !document.querySelector("[aria-busy=true]:not([hidden])"),
  );
}
