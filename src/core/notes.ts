/** What the runtime itself says to the model. The fold puts these in history, so a rewording changes old requests. */
export const notes = {
  today: (date: string): string => `(Today is ${date}.)`,
  memories: "What you remember about this user:",
  lastStep:
    "This is your last step and no tool can run. Give your best answer from what you have, and say what is still open.",
  carryOn: "The limit was raised, so tools can run again. Carry on with the task.",
  wrongOutput: (problem: string): string =>
    `That answer does not fit the required format: ${problem}\nReply again with only the corrected JSON.`,
  edited: (input: string): string => `A person changed the arguments to ${input} before approving.`,
} as const;
