import { spawn } from "node:child_process"

// This file only carries events to `loopwatch hook`, and its reply back. A reply is an object with any of `toast`,
// `note`, `deny`, `ask`, `stop` and `send_back`. Whatever goes wrong, the session goes on as if there were no reply.

/** Runs `action`, and gives undefined if it throws. */
async function safely(action) {
  try {
    return await action()
  } catch {
    return undefined
  }
}

/** The same, and gives up on an action that takes too long, since the client would wait for ever. */
async function briefly(action) {
  let timer
  const timeout = new Promise((resolve) => (timer = setTimeout(resolve, TIMEOUT_MS)))
  const result = await Promise.race([safely(action), timeout])
  clearTimeout(timer)
  return result
}

async function runHook(event, fields) {
  if (!EVENTS.includes(event)) return {}
  let child
  const reply = await briefly(async () => {
    const payload = JSON.stringify({ hook_event_name: event, ...fields })
    // The script on PATH would import from PYTHONPATH, which may name the working folder.
    const env = COMMAND[0] === "loopwatch" ? { ...process.env, PYTHONPATH: "" } : process.env
    child = spawn(COMMAND[0], COMMAND.slice(1), { env, stdio: ["pipe", "pipe", "ignore"], windowsHide: true })
    const chunks = []
    await new Promise((resolve, reject) => {
      child.on("error", reject).on("close", resolve)
      child.stdout.on("error", reject).on("data", (chunk) => chunks.push(chunk))
      child.stdin.on("error", reject).end(payload)
    })
    return JSON.parse(Buffer.concat(chunks).toString())
  })
  if (child?.pid && child.exitCode === null) await safely(() => child.kill("SIGKILL"))
  return reply ?? {}
}
