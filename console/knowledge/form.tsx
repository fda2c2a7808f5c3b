import { MultiSelect, NativeSelect, SimpleGrid, Text, Textarea, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { useDebouncedValue } from '@mantine/hooks';
import { CHECK_IDS } from '../../contracts/check-ids.ts';
import {
  KnowledgeCategory,
  type KnowledgeView,
  knowledgeRoutes,
  type SuppressionMatcher,
} from '../../contracts/rest/knowledge.ts';
import { formatCount } from '../../lib/format-count.ts';
import { useApi, useApiQuery } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import { formatLabel, splitNonEmptyLines, toSelectOptions } from '../ui/format.ts';
import { Mono, Notice } from '../ui/text.tsx';

const MATCH_MODES = [
  { value: 'location', label: 'Path and vulnerability class' },
  { value: 'name', label: 'Exact name of the finding' },
];

const splitCommaList = (text: string) => splitNonEmptyLines(text.replaceAll(',', '\n'));

function MatcherPreview({ matcher }: { matcher: SuppressionMatcher }) {
  const [debouncedJson] = useDebouncedValue(JSON.stringify(matcher), 300);
  const debounced: SuppressionMatcher = JSON.parse(debouncedJson);
  const isComplete = debounced.name || (debounced.paths.length && debounced.cwes.length + debounced.checkIds.length);
  const { data, error } = useApiQuery(
    knowledgeRoutes.previewMatcher,
    isComplete ? { body: { matcher: debounced } } : null,
  );
  if (error) return <Notice tone="yellow">{error.message}</Notice>;
  if (!data) return <Notice tone="gray">The existing issues that this pattern matches appear here.</Notice>;
  const { total, issues } = data;
  return (
    <Notice tone="blue" title={total ? `Matches ${formatCount(total, 'existing issue')}` : 'Matches no existing issue'}>
      {issues.map(({ id, issueLabel, name, status, location }) => (
        <Text key={id} size="xs" mt={4}>
          {issueLabel} {name} · <Mono>{location}</Mono> · {formatLabel(status)}
        </Text>
      ))}
      {total > 0 && (
        <Text size="xs" mt={6}>
          {total > issues.length && `Only the newest ${issues.length} are listed. `}
          Later pentests will not report them again. They keep their status.
        </Text>
      )}
    </Notice>
  );
}

export function KnowledgeEntryForm({ entry }: { entry?: KnowledgeView }) {
  const api = useApi();
  const form = useForm({
    initialValues: {
      title: entry?.title ?? '',
      content: entry?.content ?? '',
      category: entry?.category ?? 'user_note',
      tags: entry?.tags.join(', ') ?? '',
      matchMode: entry?.matcher?.name ? 'name' : 'location',
      paths: entry?.matcher?.paths.join('\n') ?? '',
      cwes: entry?.matcher?.cwes.join(', ') ?? '',
      checkIds: entry?.matcher?.checkIds ?? [],
      name: entry?.matcher?.name ?? '',
    },
  });
  const { title, content, category, tags, matchMode, paths, cwes, checkIds, name } = form.values;
  const isPattern = category === 'false_positive_pattern';
  const matcher: SuppressionMatcher =
    matchMode === 'name'
      ? { paths: [], cwes: [], checkIds: [], name }
      : { paths: splitNonEmptyLines(paths), cwes: splitCommaList(cwes), checkIds, name: null };
  async function handleSubmit() {
    const body = { title, content, category, tags: splitCommaList(tags), matcher: isPattern ? matcher : null };
    await (entry
      ? api(knowledgeRoutes.update, { params: { id: entry.id }, body })
      : api(knowledgeRoutes.create, { body }));
  }
  return (
    <ActionForm label={entry ? 'Save' : 'Add entry'} onSubmit={handleSubmit}>
      <TextInput label="Title" required data-autofocus {...form.getInputProps('title')} />
      <NativeSelect
        label="Category"
        data={toSelectOptions(KnowledgeCategory.options)}
        {...form.getInputProps('category')}
      />
      {isPattern && (
        <>
          <NativeSelect label="Match by" data={MATCH_MODES} {...form.getInputProps('matchMode')} />
          {matchMode === 'name' ? (
            <TextInput label="Name" required {...form.getInputProps('name')} />
          ) : (
            <>
              <Textarea
                label="Paths"
                required
                placeholder="GET /orders/*"
                description="One path, URL or file glob per line, optionally after a method"
                {...form.getInputProps('paths')}
              />
              <SimpleGrid cols={{ base: 1, xs: 2 }}>
                <TextInput label="CWE IDs" placeholder="CWE-89, CWE-79" {...form.getInputProps('cwes')} />
                <MultiSelect label="Checks" searchable data={CHECK_IDS} {...form.getInputProps('checkIds')} />
              </SimpleGrid>
            </>
          )}
          <MatcherPreview matcher={matcher} />
        </>
      )}
      <Textarea
        label={isPattern ? 'Reason' : 'Content'}
        required
        rows={isPattern ? 2 : 6}
        {...form.getInputProps('content')}
      />
      <TextInput label="Tags" description="Comma-separated" {...form.getInputProps('tags')} />
    </ActionForm>
  );
}
