import type { Settings } from "./settings.ts";

/** Named one by one, because a secret can be under any name. */
const PASSED_ON =
  /^(PATH|HOME|USER|LOGNAME|LANG|LANGUAGE|LC_[A-Z]+|TZ|TMPDIR|JAVA_HOME|GOPATH|GOROOT|CARGO_HOME|RUSTUP_HOME|VIRTUAL_ENV|CONDA_PREFIX|PYENV_ROOT|NVM_DIR|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS)$/;
const PROXY = /^(https?|all|no)_proxy$/i;
/** Nobody is there to page through output, edit a message or type a password. */
const UNATTENDED = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "false",
  GIT_TERMINAL_PROMPT: "0",
  PYTHONUNBUFFERED: "1",
};

export function environmentFor({ sandbox, network, env }: Settings): Record<string, string> {
  const isPassed = ([name, value = ""]: [string, string | undefined]): boolean =>
    PASSED_ON.test(name) || (PROXY.test(name) && (network || !sandbox) && !value.includes("@"));
  return { ...Object.fromEntries(Object.entries(process.env).filter(isPassed)), ...UNATTENDED, ...env };
}
