import { shallowRef } from "vue";
import { path } from "./api/http.ts";

export const TABS = ["steps", "timeline", "diagnosis"] as const;
export type Tab = (typeof TABS)[number];

const PLAIN_VIEWS = ["memories", "usage", "findings", "evals"] as const;

export type Route =
  | { readonly view: "new" | (typeof PLAIN_VIEWS)[number] }
  | { readonly view: "run"; readonly runId: string; readonly tab: Tab; readonly step?: number }
  | { readonly view: "compare"; readonly left: string; readonly right: string };

export const links = {
  home: "#/",
  memories: "#/memories",
  usage: "#/usage",
  findings: "#/findings",
  evals: "#/evals",
  run: (runId: string, tab: Tab = "steps"): string =>
    tab === "steps" ? path`#/runs/${runId}` : path`#/runs/${runId}/${tab}`,
  step: (runId: string, step: number): string => path`#/runs/${runId}/steps/${step}`,
  compare: (left: string, right: string): string => path`#/compare/${left}/${right}`,
};

function segmentsOf(hash: string): string[] {
  try {
    return hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function parse(hash: string): Route {
  const [view, first, second, third] = segmentsOf(hash);
  if (view === "runs" && first) {
    return {
      view: "run",
      runId: first,
      tab: TABS.find((tab) => tab === second) ?? "steps",
      step: Number(third) || undefined,
    };
  }
  if (view === "compare" && first && second) return { view, left: first, right: second };
  return { view: PLAIN_VIEWS.find((each) => each === view) ?? "new" };
}

export const route = shallowRef(parse(location.hash));
addEventListener("hashchange", () => {
  route.value = parse(location.hash);
});

export function go(link: string): void {
  location.hash = link;
}
