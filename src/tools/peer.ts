import { messageOf, UsageError } from "../core/index.ts";

/** A missing file inside a package is a broken installation, and keeps its own message. */
const MISSING_PACKAGE = /Cannot find (package|module) '[@a-z]/;

/** Waits for the import of optional peers, and says what to install when one is missing. */
export async function loadPeer<Loaded>(loading: Promise<Loaded>, feature: string, packages: string): Promise<Loaded> {
  try {
    return await loading;
  } catch (cause) {
    if (!MISSING_PACKAGE.test(messageOf(cause))) throw cause;
    throw new UsageError(`${feature} needs more packages. Run: npm install ${packages}`, "invalid", { cause });
  }
}
