// Numbers and states, as the operator reads them.

export const STATE_WORDS = { new: "Unreviewed", reopened: "Look again", confirmed: "Confirmed", dismissed: "Dismissed" };

/** Rounded down, as the exports do, so that nothing is ever called certain. */
export const percent = (share) => `${Math.min(Math.floor(100 * share + 1e-9), 99)} %`;

export function age(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.floor(seconds))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
  return `${Math.floor(seconds / 86400)} days`;
}

const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat([], { day: "numeric", month: "short" });

/** Local time, with the date unless it is today's. */
export function clock(utcSeconds) {
  const date = new Date(1000 * utcSeconds);
  return (date.toDateString() === new Date().toDateString() ? "" : `${DAY.format(date)} `) + CLOCK.format(date);
}

export function evidence(contact) {
  if (contact.marked) return "Marked by eye";
  const sound = contact.sound_label ?? "sound";
  const words = { heat: "Heat", sound: `${sound[0].toUpperCase()}${sound.slice(1)} only`, both: `Heat + ${sound}` };
  return words[contact.evidence] + (contact.moving ? ", moving" : "");
}
