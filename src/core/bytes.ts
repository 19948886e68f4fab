/** Node's Buffer. In a program that is compiled without Node's types, it is the Uint8Array that a Buffer extends. */
export type Bytes = typeof globalThis extends { Buffer: { isBuffer(value: unknown): value is infer Buffer } }
  ? Buffer
  : Uint8Array;
