// Loads the files of data/, each once. They are scripts, since a page on disk may not `fetch`.
"use strict";

const ARRAY_TYPES = { f8: Float64Array, f4: Float32Array, i4: Int32Array, u1: Uint8Array };
const received = new Map();
const loading = new Map();

/** Each data file calls this. */
function receive(file, content) {
  received.set(file, content);
}

/** A file's content, with its `arrays` unpacked. After a failure, the next call tries again. */
function load(file) {
  if (!loading.has(file)) {
    const arrival = runScript(`data/${file}.js`).then(() => unpack(received.get(file)));
    arrival.catch(() => loading.delete(file));
    loading.set(file, arrival);
  }
  return loading.get(file);
}

function runScript(src) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(html("script", ""), { src, onload, onerror }));
  });
}

/** An array arrives as its type and its bytes, compressed and in base 64. "i4" has differences. */
async function unpack({ arrays = {}, ...content }) {
  for (const [name, [type, text]] of Object.entries(arrays)) {
    const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    const array = new ARRAY_TYPES[type](await new Response(stream).arrayBuffer());
    if (type === "i4") for (let at = 1; at < array.length; at++) array[at] += array[at - 1];
    content[name] = array;
  }
  return content;
}
