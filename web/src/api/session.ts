import { computed, shallowRef } from "vue";
import { signInNeeded, token } from "./http.ts";
import { api } from "./routes.ts";
import type { AgentInfo, Me } from "./shapes.ts";

export const session = shallowRef<{ readonly me: Me; readonly agent: AgentInfo }>();

/** Only decides what is offered: the server decides what is allowed. */
export const isOperator = computed(() => session.value?.me.role === "operator");

export async function openSession(): Promise<void> {
  const me = await api.me();
  session.value = { me, agent: await api.agent() };
  signInNeeded.value = false;
}

export function signOut(): void {
  token.value = "";
  session.value = undefined;
  signInNeeded.value = true;
}
