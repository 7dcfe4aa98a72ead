export type { AnyCase, ConversationCase, EvalCase } from "../evals/case.ts";
export { type EvaluateOptions, evaluate } from "../evals/evaluate.ts";
export { type CaseOptions, caseFromRun } from "../evals/from-run.ts";
export type { Trial } from "../evals/results.ts";
export type { Scorer } from "../evals/scorers.ts";
export { diagnose } from "../inspect/diagnosis/diagnose.ts";
export { type Opinion, type OpinionOptions, opinionOn } from "../inspect/diagnosis/opinion.ts";
export { diagnoseAll, type FindingGroup, type Survey, type SurveyOptions } from "../inspect/diagnosis/survey.ts";
export type { Diagnosis, Finding, FindingCode } from "../inspect/diagnosis/types.ts";
export { type ForkOptions, fork } from "../inspect/fork/fork.ts";
export type { Difference } from "../inspect/replay/difference.ts";
export { type Recording, type ReplayOptions, type ReplayResult, replay } from "../inspect/replay/replay.ts";
export { requestAt, type SentRequest } from "../inspect/request-at.ts";
export {
  type ConversationOptions,
  type ImportedConversation,
  importConversation,
} from "../inspect/transfer/conversations.ts";
export { exampleOf } from "../inspect/transfer/example.ts";
export { type ExportOptions, exportAll, exportRun } from "../inspect/transfer/export.ts";
export { type Imported, importJournal } from "../inspect/transfer/import.ts";
export { type MessageFormat, threadMessages } from "../inspect/transfer/messages.ts";
