import { TextInput, type TextInputProps } from '@mantine/core';

/** Formats `time` as `YYYY-MM-DD` in the browser's time zone. */
export function toDateInputValue(time: string | number): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** Returns the last millisecond of the day `YYYY-MM-DD` in the browser's time zone, or `null` for an empty value. */
export const toEndOfDay = (value: string) => new Date(`${value}T23:59:59.999`).toJSON() as string | null;

export const DateInput = (props: TextInputProps) => (
  <TextInput type="date" min="2000-01-02" max="2999-12-30" {...props} />
);
