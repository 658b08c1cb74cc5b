// Calls the filter in sketch.wasm, in a browser or in Node. Make that file with
//
//     halation compile @sketch.txt --name sketch --channels 4 --target wasm-32-wasmrt --freestanding --shared --out-dir .

const PAGE_BYTES = 65536;
// A `halation_call` is nine words, of which the first two are the workspace and its size.
const CALL_WORDS = 9;

// Returns a function from RGBA pixels to the sketch's, which stay valid until its next call.
export async function loadSketch(moduleBytes) {
  const filter = (await WebAssembly.instantiate(moduleBytes)).instance.exports;
  const memory = filter.memory;

  return (pixels, width, height, sigma) => {
    // A freestanding module has no allocator, so all the memory from `__heap_base` on is ours.
    const imageBytes = 4 * width * height;
    const workspaceBytes = filter.sketch_workspace_bytes(width, height, 1);
    const call = filter.__heap_base.value;
    const input = call + 4 * CALL_WORDS;
    const output = input + imageBytes;
    const workspace = output + imageBytes;
    const missingBytes = workspace + workspaceBytes - memory.buffer.byteLength;
    memory.grow(Math.max(0, Math.ceil(missingBytes / PAGE_BYTES)));

    new Uint32Array(memory.buffer, call, CALL_WORDS).fill(0).set([workspace, workspaceBytes]);
    new Uint8Array(memory.buffer, input, imageBytes).set(pixels);
    const status = filter.sketch_with(call, input, 4 * width, output, 4 * width, width, height, sigma);
    if (status !== 0) {
      const message = new Uint8Array(memory.buffer, filter.sketch_error_message(status));
      throw new Error(new TextDecoder().decode(message.subarray(0, message.indexOf(0))));
    }
    return new Uint8ClampedArray(memory.buffer, output, imageBytes);
  };
}
