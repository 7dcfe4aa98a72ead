import { computed, shallowRef } from "vue";
import { dropDrafts, openDrafts } from "../drafts.ts";
import { TABS } from "../router.ts";
import { signInNeeded, token } from "./http.ts";
import { api } from "./routes.ts";
import type { AgentInfo, Me } from "./shapes.ts";

export const session = shallowRef<{ readonly me: Me; readonly agent: AgentInfo }>();

/** Only decides what is offered: the server decides what is allowed. */
export const isOperator = computed(() => session.value?.me.role === "operator");

/** A diagnosis quotes results and errors, which a user may not see. */
export const tabs = computed(() => TABS.filter((tab) => isOperator.value || tab !== "diagnosis"));

export async function openSession(): Promise<void> {
  const me = await api.me();
  openDrafts(me.userId);
  session.value = { me, agent: await api.agent() };
  signInNeeded.value = false;
}

export function signOut(): void {
  dropDrafts();
  token.value = "";
  session.value = undefined;
  signInNeeded.value = true;
}
