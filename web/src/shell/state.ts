import { ref } from "vue";

/** On a narrow screen the sidebar lies over the page while this is set. */
export const menuOpen = ref(false);
export const helpOpen = ref(false);

/** Raised when the open run changes its status, so that lists need not wait for their next poll. */
export const runsVersion = ref(0);

/** Set by a chat's first message, so that the caret follows it into the new thread. */
export const writing = ref(false);

/** The label by which the list of runs is narrowed. */
export const listedLabel = ref("");
