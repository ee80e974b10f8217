// The drop zone: announce the files to the API, send a few at a time, then finish the upload.

const AT_ONCE = 4;
const OFFLINE = "The server cannot be reached. Nothing was added to the study; try again.";
let busy = false;

function call(method, url, body, onProgress = null) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
    request.open(method, url);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", document.body.dataset.csrf);
    request.setRequestHeader("Content-Type", onProgress ? "application/octet-stream" : "application/json");
    request.upload.onprogress = onProgress;
    request.onerror = () => reject(new Error(OFFLINE));
    request.onload = () => (request.status < 300 ? resolve(request.response) : reject(refusal(request)));
    request.send(body);
  });
}

function refusal({ status, response }) {
  if (status === 401 || status === 403) return new Error("You are signed out. Reload the page and sign in.");
  const explained = typeof response?.detail === "string";
  return new Error(explained ? response.detail : `The server refused the upload (${status}).`);
}

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = entry.createReader();
  const children = [];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return (await Promise.all(children.map(filesUnder))).flat();
    children.push(...batch);
  }
}

const named = (file) => ({ file, path: file.webkitRelativePath || file.name });

async function dropped(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? filesUnder(entry) : [named(item.getAsFile())];
  });
  return (await Promise.all(found)).flat();
}

async function send(zone, files) {
  const announced = files.map(({ file, path }) => ({ path, size: file.size }));
  const upload = await call("POST", zone.dataset.upload, JSON.stringify({ files: announced }));
  const bar = zone.querySelector("progress");
  const total = announced.reduce((sum, { size }) => sum + size, 0) || 1;
  const waiting = [...files.entries()].reverse();
  let bytes = 0;
  let arrived = 0;
  function show() {
    bar.value = bytes / total;
    const percent = Math.floor(100 * bar.value);
    zone.querySelector("[role=status]").textContent = `Sent ${arrived} of ${files.length} files (${percent}%)`;
  }
  async function takeTurns() {
    while (waiting.length) {
      const [number, { file }] = waiting.pop();
      let counted = 0;
      await call("PUT", `/api/uploads/${upload.id}/files/${upload.files[number].id}`, file, ({ loaded }) => {
        bytes += loaded - counted;
        counted = loaded;
        show();
      });
      arrived += 1;
      show();
    }
  }
  show();
  await Promise.all(Array.from({ length: AT_ONCE }, takeTurns)).finally(() => waiting.splice(0));
  return upload.id;
}

// Inside a form, the files are that form's to use. Otherwise they join the study.
async function finish(zone, id) {
  const form = zone.closest("form");
  if (!form) await call("POST", `/api/uploads/${id}/finish${zone.querySelector("[name=labels]:checked") ? "?labels=true" : ""}`);
  busy = false;
  if (!form) return location.assign(zone.dataset.then);
  form.elements.upload.value = id;
  form.requestSubmit();
}

function setBusy(zone, state) {
  busy = zone.querySelector("fieldset").hidden = state;
  zone.querySelector(".sending").hidden = !state;
}

async function upload(zone, finding) {
  const alert = zone.querySelector("[role=alert]");
  alert.hidden = true;
  setBusy(zone, true);
  try {
    const visible = (await finding).filter(({ path }) => !/(^|\/)\./.test(path));
    await finish(zone, await send(zone, visible));
  } catch (error) {
    alert.textContent = error.message;
    alert.hidden = false;
    setBusy(zone, false);
  }
}

// The whole page takes a drop, so that a near miss does not open the file in the browser.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    const zone = document.querySelector("[data-upload]");
    if (!zone || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", type === "dragover");
    if (type === "drop" && !busy) upload(zone, dropped(event.dataTransfer));
  });
}

document.addEventListener("change", ({ target }) => {
  const zone = target.closest("[data-upload]");
  if (!zone || !target.files?.length) return;
  upload(zone, [...target.files].map(named));
  target.value = "";
});

window.addEventListener("beforeunload", (event) => {
  if (busy) event.preventDefault();
});
