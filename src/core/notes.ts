/** What the runtime itself says to the model. The fold puts these in history, so a rewording changes old requests. */
export const notes = {
  today: (date: string, time?: string): string => `(Today is ${date}.${time ? ` It is ${time}.` : ""})`,
  now: (dateAndTime: string): string => `(Time has passed. It is now ${dateAndTime}.)`,
  cutOff: "Your last reply was cut off before its end.",
  omittedImage: "[An image was here. It is left out, because the provider refused it. You have not seen it.]",
  earlierSystem: "The user's app said:",
  keptResult: (call: string): string => `This still holds, from your call of ${call}:`,
  opening: "The conversation began with your turn.",
  staleSummary: "The user has taken back some later turns. The summary may still tell of them.",
  standingWrites:
    "The user has taken back turns in which you made these writes. Nothing undid them. Do not make them again, and say what stands where it bears on this request:",
  memories: "What you remember about this user:",
  lastStep:
    "This is your last step and no tool can run. Give your best answer from what you have, and say what is still open.",
  carryOn: "The limit was raised, so tools can run again. Carry on with the task.",
  wrongOutput: (problem: string): string =>
    `That answer does not fit the required format: ${problem}\nReply again with only the corrected JSON.`,
  edited: (input: string): string => `A person changed the arguments to ${input} before approving.`,
} as const;

/** What `notes.today` gives for the same date alone. */
export function withoutTime(today: string): string {
  return today.replace(/ It is .*\)$/, ")");
}
