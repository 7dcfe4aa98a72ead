/** What the errors of `fetch`, `node:http` and the usual HTTP and database clients have. */
interface Thrown {
  readonly name?: unknown;
  readonly message?: unknown;
  readonly stack?: unknown;
  readonly code?: unknown;
  readonly syscall?: unknown;
  readonly killed?: unknown;
  readonly status?: unknown;
  readonly statusCode?: unknown;
  readonly response?: Thrown;
  readonly cause?: unknown;
  readonly errors?: unknown;
}

const DEEPEST_CAUSE = 8;
const NEVER_CONNECTED =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|CONNECT_TIMEOUT|ERR_INVALID_|UND_ERR_INVALID_ARG|CERT|UNABLE_TO_VERIFY|WRONG_VERSION_NUMBER|before secure TLS|\bbad port\b|unknown scheme/;
const BROKEN_CODE =
  /^(?:ECONNRESET|ECONNABORTED|EPIPE|E(?:SOCKET)?TIMEDOUT|E(?:HOST|NET)(?:UNREACH|DOWN)|ESOCKET|UND_ERR_|HPE_|ERR_HTTP2_|ERR_STREAM_PREMATURE_CLOSE|ERR_NETWORK|ERR_CANCELED|PROTOCOL_CONNECTION_LOST|08007|08006|57P01)/;
const BROKEN_NAME = /(?:Timeout|Abort|Connection|Network|Socket)(?:Error|Exception)$/;
const BROKEN_MESSAGE =
  /^(?:fetch failed|terminated|aborted)$|socket hang up|other side closed|premature close|ECONNRESET|ETIMEDOUT|connection (?:was |is )?(?:terminated|reset|closed|lost|dropped)|timed out|timeout of \d|deadline.exceeded|bad gateway|gateway time-?out|\b(?:HTTP|status(?: code)?):? 50[024]\b/i;
/** The server, or a proxy before it, broke after taking the request. 501 and 503 say that it was turned away. */
const BROKEN_STATUS: readonly unknown[] = [500, 502, 504, 520, 524];

/**
 * Whether an error leaves it open that a request arrived and took effect: a broken connection, a time-out, a server
 * that failed midway, an answer that could not be read. One that shows that no connection was made does not.
 */
export function mayHaveArrived(error: unknown): boolean {
  return verdictOn(error, 0) === true;
}

/** The innermost cause that says anything decides, since "fetch failed" wraps every kind. */
function verdictOn(error: unknown, depth: number): boolean | undefined {
  if (typeof error === "string") return verdictOn({ message: error }, depth);
  if (typeof error !== "object" || error === null || depth > DEEPEST_CAUSE) return undefined;
  const { name, message, stack, code, syscall, killed, status, statusCode, response, cause, errors }: Thrown = error;
  const inner = [cause, ...(Array.isArray(errors) ? errors : [])].map((each) => verdictOn(each, depth + 1));
  if (inner.includes(true) || inner.includes(false)) return inner.includes(true);
  if (syscall === "connect" || NEVER_CONNECTED.test(`${textOf(code)} ${textOf(message)}`)) return false;
  const answered = [status, statusCode, response?.status, response?.statusCode].find(Number.isInteger);
  // A child process's error has a `status` too, which is its exit code.
  if (Number(answered) >= 300) return BROKEN_STATUS.includes(answered);
  const broken =
    killed === true ||
    BROKEN_CODE.test(textOf(code)) ||
    [name, error.constructor?.name].some((each) => BROKEN_NAME.test(textOf(each))) ||
    BROKEN_MESSAGE.test(textOf(message)) ||
    (name === "SyntaxError" && textOf(stack).includes("undici"));
  return broken || undefined;
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}
