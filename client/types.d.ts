// The package's public types. The JavaScript is checked against them.
// Dates are YYYY-MM-DD, and instants Unix milliseconds. Null is unknown: it is never zero.

/** Opens this device's copy of a diary. It needs no connection. */
export function open(options: Options): Promise<Client>;

export interface Options {
  /** The server's address. */
  url: string;
  storage: Storage;
  fetch?: (url: string, init: any) => Promise<any>;
  /** React Native has none of its own. */
  crypto?: { getRandomValues(array: any): any; subtle?: any };
  /** An ONNX runtime, or what runs the step elsewhere, as in a worker. Without it, forecasts are the server's. */
  runtime?: Runtime | ((graph: ArrayBuffer) => Promise<Step>);
  /** What the person's list of devices calls this one. */
  deviceName?: string;
  /** Milliseconds to wait for the server's answer. The default is 30,000. */
  timeout?: number;
  clock?: () => number;
  /** Keeps two tabs that share a storage from syncing at once. */
  lock?: (work: () => Promise<void>) => Promise<unknown>;
  /** By default it is fetched with the model. */
  medicines?: MedicineTable;
}

export interface Client extends Accounts {
  /** Never rejects: the status says what went wrong. Call it after edits, and when the app or its network wakes. */
  sync(): Promise<Status>;
  status(): Status;
  /** Returns the function that stops it. */
  onChange(listener: () => void): () => void;
  /** Null before the first sync, and while a study hides forecasts. */
  forecast(): Promise<Forecast | null>;

  /** By the device's clock. */
  today(): string;
  day(date: string): Day;
  /** All but the deleted ones, oldest recording first. */
  records<T extends Table>(table: T): Stored<T>[];
  find<T extends Table>(table: T, id: string): Stored<T> | undefined;

  /** Each edit resolves once it is stored. Columns that are left out stay as they are, and null clears one. */
  answer(date: string, slot: Slot, answers: Answers): Promise<void>;
  answerFactor(date: string, slot: Slot, factorId: string, value: number | null): Promise<void>;
  /** Resolves to the function that undoes it. */
  clearSlot(date: string, slot: Slot): Promise<() => Promise<void>>;
  /** Resolves to the new id. */
  add<T extends Exclude<Table, "profile">>(table: T, columns: Tables[T]): Promise<string>;
  /** The profile's id is `profile`. */
  edit<T extends Table>(table: T, id: string, columns: Partial<Tables[T]>): Promise<void>;
  remove(table: Exclude<Table, "profile">, id: string): Promise<void>;
  /** Give whole days: a day that is measured again is replaced. */
  measure(measurements: Measurement[]): Promise<void>;

  notices(): Notice[];
  dismiss(notices: Notice[]): Promise<void>;
  /** Newest first. It needs a connection. */
  history(query?: HistoryQuery): Promise<Version[]>;
  /** Gives one of a notice's or a version's `answers` again, and changes no other. */
  restore(table: Table, id: string, answer: Columns): Promise<void>;

  /** Any other route, such as `v1/triggers`. */
  request(method: string, path: string, options?: RequestOptions): Promise<any>;
}

/** These need a connection, and reject with a `Problem`. */
export interface Accounts {
  waysIn(): Promise<{ sign_up: string; oidc: { issuer: string; client_ids: string[] } | null }>;
  /** Takes a pairing link, or its code. */
  pair(link: string, entering?: Entering): Promise<void>;
  signUp(details?: Entering & { invitation?: string; timezone?: string }): Promise<Admission>;
  /** `idToken` signs the person in at the OpenID Connect issuer, with this nonce. */
  signIn(
    idToken: (nonce: string) => Promise<string>,
    details?: Entering & { timezone?: string },
  ): Promise<Admission>;
  recover(code: string, entering?: Entering): Promise<Admission>;
  account(): Promise<Account>;
  newRecoveryCode(): Promise<string>;
  newPairing(): Promise<{ link: string; code: string; expires_at: number }>;
  renameDevice(id: number, name: string): Promise<void>;
  revokeDevice(id: number): Promise<void>;
  /** Removes the diary from this device. Unless `discard` is set, it rejects if the sync before it fails, or the device is `revoked`. */
  signOut(options?: { discard?: boolean }): Promise<void>;
  /** Erases the diary from the server and from every device. It cannot be undone. */
  erase(): Promise<void>;
  pushStatus(): Promise<PushStatus>;
  registerPush(address: { service: string; [detail: string]: unknown }): Promise<PushStatus>;
  unregisterPush(): Promise<void>;
  testPush(): Promise<PushStatus>;
}

export interface Entering {
  /** Asked if this device holds another diary, or a revoked one's copy, which cannot be added. Without an answer, the call rejects with `other_diary`. */
  choose?: (account: Account) => Promise<"replace" | "add" | null | undefined>;
}
/** Show a `recoveryCode` now, and do not store it. */
export type Admission = { created: boolean; recoveryCode: string | null };
export interface Account {
  uid: string;
  name: string;
  simulated: boolean;
  this_device: number;
  devices: { id: number; name: string; created_at: number; last_seen_at: number | null }[];
  recovery_code_made_at: number | null;
  in_study: boolean;
  has_staff: boolean;
}
export interface PushStatus {
  registered: boolean;
  working: boolean;
  problem: string | null;
  vapid_public_key: string;
  [detail: string]: unknown;
}

export interface Status {
  paired: boolean;
  /** What it held comes back if it is paired with the same diary again. */
  revoked: boolean;
  /** The latest sync since `open` succeeded, none is overdue, and nothing waits. */
  synced: boolean;
  /** Records with edits that the server has not accepted yet. */
  unsent: number;
  problem: Problem | null;
  syncedAt: number | null;
}

export class Problem extends Error {
  /** One of the server's, `offline` or `other_diary`. */
  code: string;
  removed: "revoked" | "erased" | null;
}
export interface RequestOptions {
  json?: object;
  body?: unknown;
  token?: string | null;
  as?: "json" | "text" | "blob" | "arrayBuffer";
  slow?: boolean;
}

/** An estimate, not a diagnosis. */
export interface Forecast {
  date: string;
  horizon: "evening" | "morning";
  risk: number;
  low: number;
  high: number;
  usual_rate: number;
  basis: "diary" | "usual_rate";
  reasons: { code: string; text: string; odds_ratio: number }[];
  outlook: number[] | null;
  model_version: string;
  source?: "device" | "server";
  /** Some changes count only after a sync. */
  partial?: boolean;
}

type Optional<T> = { [Column in keyof T]?: T[Column] | null };
type Numbers<Names extends string> = Optional<Record<Names, number>>;
type Texts<Names extends string> = Optional<Record<Names, string>>;
type Flags<Names extends string> = Optional<Record<Names, boolean>>;
type Symptom =
  "aura" | "nausea" | "photophobia" | "phonophobia" | "one_sided" | "pulsating" | "worse_with_activity";
type Dated = { date: string; slot?: Slot | null; source?: string | null };

export type Slot = "am" | "day" | "pm";
export type Answers = Flags<"headache" | "migraine" | "exercise" | "menstruation" | "premonitory" | Symptom> &
  Numbers<"pain" | "pain_now" | "hours" | "stress" | "sleep"> &
  Texts<"note">;
export interface Tables {
  entries: Dated & Answers;
  episodes: { start_date: string } & Texts<"start_time" | "end_date" | "end_time" | "symptoms" | "note"> &
    Numbers<"pain"> &
    Flags<"ongoing">;
  doses: { date: string } & Texts<"drug" | "drug_class" | "time"> & Numbers<"mg" | "pain_before" | "pain_2h">;
  treatments: { drug: string; start_date: string } & Texts<"end_date" | "stop_reason"> & Numbers<"mg">;
  factors: { name: string; kind: "binary" | "ordinal" | "rounded" | "hurdle" } & Texts<"unit"> &
    Numbers<"resolution" | "maximum">;
  factor_values: Dated & { factor_id: string } & Numbers<"value">;
  profile: Texts<
    "timezone" | "clear_days" | "push_mode" | "push_time" | "morning_reminder" | "evening_reminder"
  > &
    Numbers<"usual_attack_days" | "usual_sleep" | "usual_stress" | "usual_exercise_days" | "push_threshold"> &
    Flags<"push_score_in_clear" | "train_consent" | "ask_period">;
}
export type Table = keyof Tables;
export type Stored<T extends Table> = Tables[T] & { id: string } & Numbers<"recorded_at"> & Flags<"deleted">;
export type Columns = Record<string, string | number | boolean | null>;

export interface Day {
  /** The person's own answers. `custom` has their factors' values, by id. */
  slots: { [Name in Slot]?: Answers & { custom: Map<string, number> } };
  attack: boolean | null;
  headache: boolean;
  scored: boolean;
}

export interface Notice {
  id: string;
  kind: "outvoted" | "conflict" | "set_aside";
  table_name: Table;
  record_id: string;
  message: string;
  noticed_at: number;
  /** Each can be restored alone. */
  answers: Columns[];
}
export type HistoryQuery = { table?: Table; id?: string; before?: number; limit?: number };
export interface Version {
  version: number;
  table: Table;
  record_id: string;
  reason: "overwritten" | "deleted" | "refused" | "as_sent";
  kept_at: number;
  record: Columns;
  /** Those that differ from the present ones. */
  answers: Columns[];
}

export interface Storage {
  load(): Promise<{ rows: StoredRow[]; meta: Record<string, any> }>;
  /** All or nothing. If others share the storage and its `meta.revision` is no longer this one, resolves to false. */
  commit(writes: {
    revision: string | undefined;
    clear: boolean;
    remove: StoredRow[];
    put: StoredRow[];
    set: Record<string, any>;
  }): Promise<boolean>;
}
export type StoredRow = { table: string; id: string };
export function indexedDBStorage(
  indexedDB: { open(name: string, version: number): any },
  name?: string,
): Storage;
/** For AsyncStorage and its like, with one client at a time. Its items stay under 2 MB. */
export function keyValueStorage(
  items: {
    getItem(key: string): string | null | undefined | Promise<string | null | undefined>;
    setItem(key: string, text: string): unknown;
  },
  name?: string,
): Storage;

/** onnxruntime-web, onnxruntime-node or onnxruntime-react-native. */
export interface Runtime {
  InferenceSession: { create(graph: Uint8Array): Promise<any> };
  Tensor: new (type: "float32", data: Float32Array, shape: number[]) => unknown;
}
/** Steps through `count` days, and resolves to the last one's row of each output. */
export type Step = (
  inputs: { count: number } & Record<"state" | "priors" | "days" | "values", Float32Array>,
) => Promise<Record<string, Float32Array>>;
export function loadStep(runtime: Runtime, graph: ArrayBuffer | Uint8Array): Promise<Step>;
export type MedicineTable = { names: Record<string, string[]>; classes: Record<string, string> };

/** The forecast, for an app that keeps and syncs its own records. */
export function forecastOf(given: {
  /** All of each table, as WatermelonDB's `_raw`. */
  records: { [T in Table]?: readonly Record<string, any>[] };
  /** The latest that a pull gave. */
  state: { model_version: string; [part: string]: any };
  /** From all pulls. */
  ranks?: Record<string, Record<string, number>>;
  /** Both of the state's `model_version`. */
  manifest: { version: string; [part: string]: any };
  step: Step;
  /** `GET /v1/medicines`. */
  medicines: MedicineTable;
  today?: string;
  now?: number;
}): Promise<Forecast>;

type Measure = "sleep" | "steps" | "resting_heart_rate" | "hrv_sdnn" | "hrv_rmssd";
export interface Measurement {
  date: string;
  name: Measure | "menstruation" | "exercise" | "headache";
  value: number | boolean;
  source: string;
}
type Instant = string | number | Date;
/**
 * Samples as Apple's export or @kingstinct/react-native-healthkit give them. Add `type` to those of
 * react-native-health. Other types are left out.
 */
export function fromHealthKit(
  samples: {
    type?: string;
    categoryType?: string;
    quantityType?: string;
    workoutActivityType?: string | number;
    sourceName?: string;
    sourceRevision?: { source?: { name?: string } };
    startDate: Instant;
    endDate: Instant;
    value?: string | number;
    quantity?: number;
    unit?: string;
  }[],
): Measurement[];
/** Records as react-native-health-connect reads them. It leaves out `recordType`, so add that. */
export function fromHealthConnect(
  records: {
    recordType: string;
    stages?: { startTime: Instant; endTime: Instant; stage: number }[];
    [field: string]: any;
  }[],
): Measurement[];

export {};
