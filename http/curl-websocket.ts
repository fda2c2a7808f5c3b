import { FRAMING_HEADER, SESSION_TOKEN } from './websocket.ts';

/** Takes the arguments of a rendered curl command. It holds no single quote and no `!`, so that any shell accepts it. */
const SCRIPT = `
const [url, ...args] = process.argv.slice(1), headers = { origin: new URL(url).origin };
let body;
for (let i = 0; i < args.length; i += 2) {
  if (args[i] === "-H") headers[args[i + 1].split(":")[0].toLowerCase()] = args[i + 1].replace(/^[^:]*: /, "");
  else if (args[i] === "--data-raw") body = args[i + 1];
}
const { precedingMessages: messages = [], prefix = "", suffix = "", isText } = JSON.parse(headers["${FRAMING_HEADER}"] ?? "{}");
if (body) messages.push(prefix + (isText ? JSON.parse(body).message : body) + suffix);
const insertToken = (text) => text.replaceAll("${SESSION_TOKEN}", (headers.authorization ?? "").replace(/^\\w+ /, ""));
const protocols = headers["sec-websocket-protocol"]?.split(", ").map(insertToken);
for (const name of ["upgrade", "content-type", "sec-websocket-protocol", "${FRAMING_HEADER}"]) delete headers[name];
const socket = new WebSocket(insertToken(url), { headers, protocols });
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let timer;
const exitAfter = (ms) => { clearTimeout(timer); timer = setTimeout(process.exit, ms); };
socket.onerror = () => console.log("The handshake was refused");
socket.onclose = ({ code }) => { console.log("Closed with code", code); process.exit(); };
socket.onmessage = ({ data }) => console.log(data);
socket.onopen = async () => {
  for (const message of messages) { await sleep(200); socket.send(insertToken(message)); }
  exitAfter(body ? 15000 : 1000);
  socket.addEventListener("message", () => exitAfter(300), { once: true });
};`;

export const WEBSOCKET_COMMAND = 'assay_websocket';

/** Defines the shell function that stands in for curl, which cannot send WebSocket messages. It needs Node.js. */
export const WEBSOCKET_FUNCTION = `${WEBSOCKET_COMMAND}() { node -e '${SCRIPT.replace(/\n\s*/g, ' ').trim()}' -- "$@"; }`;
