import { onScopeDispose, type Ref, ref } from "vue";

/** Takes files dropped anywhere on the page, since a near miss would open the file in its place. True during a drag. */
export function useDrop(take: (files: File[]) => void): Readonly<Ref<boolean>> {
  const dragging = ref(false);
  function onDrag(event: DragEvent): void {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    dragging.value = event.type === "dragover";
    if (event.type === "drop") take([...event.dataTransfer.files]);
  }
  const leaving = new AbortController();
  for (const type of ["dragover", "dragleave", "drop"] as const)
    addEventListener(type, onDrag, { signal: leaving.signal });
  onScopeDispose(() => leaving.abort());
  return dragging;
}
