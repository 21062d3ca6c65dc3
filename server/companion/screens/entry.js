// The morning and evening forms. Every answer is saved as it is given, so a form that is put down loses nothing.

import { isOpenDay } from "../diary/bounds.js";
import { dateOf, longDate } from "../diary/days.js";
import {
  answer,
  answerFactor,
  clearSlot,
  diary,
  factors,
  now,
  records,
  slotRecords,
} from "../diary/diary.js";
import { SLOTS, SYMPTOMS, answersHeadache, bounds } from "../client/merge.js";
import { update } from "../diary/store.js";
import { askerOf, headacheLabel } from "../ui/columns.js";
import { h } from "../ui/dom.js";
import { ask, banner, button, form, item, leave, list, renewToast, replace, submit, toast } from "../ui/parts.js";
import { choice, number, scale } from "../ui/questions.js";
import { SLOT_NAMES, answers } from "../ui/words.js";
import { headQuestions } from "./headache.js";
import { asksPeriod } from "./profile.js";
import { isScored, isStudyOwned, itemAnswers } from "./study/plan.js";
import { isWeather } from "./weather.js";

/** What the headache question may change. */
const HEAD = ["headache", "migraine", "pain", "hours", "pain_now", ...SYMPTOMS];
/** Whoever opens Evening earlier may well mean the one that they forgot. */
const NOON = "12:00";

/** Saves answers, and offers to bring back any that they replace. Successive changes to one question are one. */
export function changes(day, slot) {
  const held = () => diary().on(day).own[slot] ?? {};
  let [question, before, offered, message] = [null, null, false, null];

  async function offer(name, read, write, summary) {
    // The mirror shows earlier answers only once they are on disk.
    const [earlier] = await Promise.all([update(read), write()]);
    if (question !== name) [question, before, offered] = [name, earlier, false];
    const [was, is] = [before, read()];
    const lost = Object.entries(was).filter(([key, value]) => value !== null && value !== is[key]);
    // The answer has been put right by hand, and its Undo would now wipe later ones.
    if (offered && !lost.length) renewToast((message = null));
    offered = lost.length > 0;
    if (!offered) return;
    async function undo() {
      await write(was);
      message = null;
      if (/^#\/(entry|form)\//.test(location.hash)) replace(location.hash);
    }
    const words = summary(Object.fromEntries(lost));
    toast(...(message = [words ? `Changed. It was: ${words}.` : "An answer was changed.", undo]));
  }

  return {
    change(columns) {
      const names = "headache" in columns ? HEAD : Object.keys(columns);
      const read = () => Object.fromEntries(names.map((name) => [name, held()[name] ?? null]));
      return offer(names[0], read, (said = columns) => answer(day, slot, said), answers);
    },
    changeFactor(id, value) {
      const read = () => ({ value: itemAnswers(day, slot).get(id) ?? null });
      const write = (said = { value }) => answerFactor(day, slot, id, said.value);
      return offer(`factor ${id}`, read, write, (lost) => answers({ custom: new Map([[id, lost.value]]) }));
    },
    farewell: () => message,
    stored: () => [answers(held()), held().note].join(),
  };
}

export function entryScreen(day, slot) {
  if (!isOpenDay(day) || !SLOTS.includes(slot)) return null;
  const said = diary().on(day).own[slot];
  const given = said ?? {};
  const { change, changeFactor, ...hooks } = changes(day, slot);
  // A question that belongs to the other form still shows if another app answered it here.
  const question = (name, usual, label) =>
    ((usual && !isScored(name, day)) || given[name] != null) && askerOf(given, change)(name, label);
  const [morning, evening] = [slot !== "pm", slot !== "am"];
  const entry = slotRecords("entries", day, slot).at(-1);
  const head = headQuestions({
    slot,
    given,
    change,
    present: evening && [now().day, now().wakingDay].includes(day),
  });
  const back = `day/${dateOf(day)}`;
  const erase = async () => leave(back, "The entry was deleted.", await clearSlot(day, slot));

  async function finish() {
    await update(() => {});
    const { own } = diary().on(day);
    if (evening && own[slot] && !answersHeadache(own.pm) && !answersHeadache(own.day)) {
      const why = "That is not answered. Without it, the day cannot count as clear.";
      const chosen = await ask(headacheLabel(slot), why, "Leave it open", "Answer it");
      if (chosen !== "Leave it open") return (scrollTo(0, 0), head[0].querySelector("input").focus());
    }
    leave(back);
  }

  return {
    title: SLOT_NAMES[slot],
    subtitle: longDate(day),
    back,
    ...hooks,
    body: form(
      finish,
      slot === "pm" && !said && earlyBanner(day),
      head,
      question("sleep", morning),
      question("stress", true, evening ? "Stress over the day" : "Stress this morning"),
      question("exercise", evening),
      question("menstruation", evening && asksPeriod()),
      factors().map(
        (factor) =>
          !isStudyOwned(factor) &&
          ((evening && !isWeather(factor)) || given.custom?.has(factor.id)) &&
          factorQuestion(factor, given.custom?.get(factor.id), (value) => changeFactor(factor.id, value)),
      ),
      question("note", true),
      said
        ? [
            entry && list(item({ title: "Earlier versions", path: `history/entries/${entry.id}` })),
            button("danger", "Delete this entry", erase),
          ]
        : h("p.small", "Answers are saved as you go. Any can be skipped."),
      submit("Done"),
    ),
  };
}

function earlyBanner(day) {
  if (day !== now().day || now().time >= NOON) return null;
  async function yesterday() {
    await update(() => {});
    // The form was empty, so whatever it holds by now was meant for yesterday.
    const undo = diary().on(day).own.pm && (await clearSlot(day, "pm"));
    replace(`#/entry/${dateOf(day - 1)}/pm`);
    if (undo) toast("Your answers were taken off today. Give them again here.", undo);
  }
  return banner("This is about today, which is not over.", button("quiet", "Go to yesterday", yesterday));
}

function factorQuestion(factor, value, onAnswer) {
  if (factor.kind === "binary")
    return choice(
      factor.name,
      [
        [0, "No"],
        [1, "Yes"],
      ],
      value,
      onAnswer,
    );
  const [min, max] = bounds(factor);
  if (factor.kind === "ordinal") return scale(factor.name, max, value, onAnswer);
  const step = factor.resolution ?? 1;
  const last = records("factor_values").findLast((record) => record.factor_id === factor.id)?.value;
  const shortcuts =
    factor.kind === "hurdle" ? [0, 1, 2, 3, 4].map((steps) => Number((steps * step).toFixed(3))) : [];
  return number(factor.name, value, onAnswer, {
    min,
    max,
    step,
    start: last ?? 0,
    unit: factor.unit,
    shortcuts,
  });
}
