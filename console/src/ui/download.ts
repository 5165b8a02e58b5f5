/** Has the browser save a JSON file. */
export function download(content: BlobPart, name: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = `${name.replace(/[^\w-]/g, "_").slice(0, 100)}.json`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
