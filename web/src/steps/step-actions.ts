import type { InjectionKey } from "vue";

export interface StepActions {
  showRequest(runId: string, step: number): void;
  fork(step: number): void;
}

export const STEP_ACTIONS: InjectionKey<StepActions> = Symbol();
