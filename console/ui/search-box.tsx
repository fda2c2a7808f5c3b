import { TextInput } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { Search } from 'lucide-react';
import { type Ref, useEffect, useRef, useState } from 'react';

interface SearchBoxProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  ref?: Ref<HTMLInputElement>;
}

/** Calls `onChange` after a debounce, and syncs its text when `value` changes externally. */
export function SearchBox({ label, value, onChange, ref }: SearchBoxProps) {
  const [text, setText] = useState(value);
  const lastEmitted = useRef(value);
  const emitChange = useDebouncedCallback((inputText: string) => {
    lastEmitted.current = inputText.trim();
    onChange(lastEmitted.current);
  }, 200);
  useEffect(() => {
    if (value !== lastEmitted.current) setText(value);
    lastEmitted.current = value;
  }, [value]);
  return (
    <TextInput
      ref={ref}
      type="search"
      flex="1 1 14rem"
      aria-label={label}
      placeholder={label}
      maxLength={500}
      leftSection={<Search />}
      value={text}
      onKeyDown={({ key, currentTarget }) => key === 'Enter' && currentTarget.blur()}
      onChange={({ target }) => {
        setText(target.value);
        emitChange(target.value);
      }}
    />
  );
}
