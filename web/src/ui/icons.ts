const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2";

/** Strokes on a 16 by 16 grid. */
export const ICONS = {
  running: "M14 8a6 6 0 1 1-6-6",
  completed: `${RING}M5.6 8.2l1.7 1.7 3.1-3.6`,
  waiting: `${RING}M6.6 6v4M9.4 6v4`,
  stopped: `${RING}M5.5 8h5`,
  cancelled: `${RING}M3.8 12.2l8.4-8.4`,
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  info: `${RING}M8 7.5V11M8 5.2v.1`,
  question: `${RING}M6.3 6.5A1.7 1.7 0 1 1 8 8.2v.6M8 11v.1`,
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  tree: "M3.5 2.5v9h9M3.5 6.5h9",
  clip: "M13 7.5l-5 5a3.2 3.2 0 0 1-4.5-4.5l5.2-5.2a2.1 2.1 0 0 1 3 3L6.5 11A1 1 0 0 1 5 9.5L9.5 5",
  chart: "M3 13.5v-5M8 13.5v-11M13 13.5v-8",
  system: "M2 3h12v8H2zM6 13.5h4M8 11v2.5",
  light:
    "M8 5.3a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4M8 1.5v1.2M8 13.3v1.2M1.5 8h1.2M13.3 8h1.2M3.4 3.4l.8.8M11.8 11.8l.8.8M3.4 12.6l.8-.8M11.8 4.2l.8-.8",
  dark: "M13.5 9.6A5.8 5.8 0 1 1 6.4 2.5a5.2 5.2 0 0 0 7.1 7.1",
  warning: "M8 2.2l6.3 11H1.7zM8 6.5v3M8 11.3v.1",
  shield: "M8 1.8l5 1.8v4c0 3.2-2 5.4-5 6.6-3-1.2-5-3.4-5-6.6v-4zM8 5.2v3M8 10.4v.1",
  plus: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3.5 8.5l3 3 6-7",
  menu: "M2.5 4.5h11M2.5 8h11M2.5 11.5h11",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.4 10.4l3.1 3.1",
  chevron: "M6 4l4 4-4 4",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
  fork: "M4.5 2v12M4.5 10.5c0-3 7-1.5 7-5.5V2.5M9.5 4.2l2-2 2 2",
  compare: "M2 3h12v10H2zM8 3v10",
  swap: "M3 5.5h10l-2.5-2.5M13 10.5H3l2.5 2.5",
  code: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  copy: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  link: "M6.5 9.5l3-3M7.3 4.5l1-1a3 3 0 0 1 4.2 4.2l-1 1M8.7 11.5l-1 1a3 3 0 0 1-4.2-4.2l1-1",
  memory: "M4 2.5h8v11l-4-2.8-4 2.8z",
  compact: "M2.5 8h11M8 1.5v4M6 3.8l2 2 2-2M8 14.5v-4M6 12.2l2-2 2 2",
  repeat: "M13 6.5A5.2 5.2 0 0 0 3.2 6M3 9.5a5.2 5.2 0 0 0 9.8.5M13.3 3v3.5H9.8M2.7 13V9.5h3.5",
  keyboard: "M1.5 4h13v8h-13zM4.5 6.7h.1M7 6.7h.1M9.3 6.7h.1M11.5 6.7h.1M5.5 9.5h5",
  leave: "M6.5 2.5H3v11h3.5M6.5 8h7M11 5.5L13.5 8 11 10.5",
} as const;

export type IconName = keyof typeof ICONS;
