/** Compiles a whitespace-separated list of patterns into alternatives. `_` stands for an optional space. */
const joinAlternatives = (patterns: string) => patterns.trim().split(/\s+/).join('|').replaceAll('_', ' ?');

/** Matches any of `patterns` as whole words, anywhere in a phrase of lower-case words. */
export const matchAnywhere = (patterns: string) => new RegExp(`(?:^| )(?:${joinAlternatives(patterns)})(?= |$)`, 'u');

/** Matches any of `patterns` as the first words of a phrase. */
export const matchAtStart = (patterns: string) => new RegExp(`^(?:${joinAlternatives(patterns)})(?= |$)`, 'u');

/** Matches a phrase that is exactly one of `patterns`. */
export const matchExactly = (patterns: string) => new RegExp(`^(?:${joinAlternatives(patterns)})$`, 'u');

/** Verbs that remove something. */
export const DELETE_VERBS = `deletes? del removes? destroys? purges? erases? wipes? truncate discard trash
  l(?:ö|oe?)schen entfernen supprimer effacer retirer eliminar borrar quitar elimina(?:re)? cancella(?:re)? rimuovi
  excluir apagar remover deletar verwijder(?:en)? wissen_bevestigen usu[nń] skasuj smazat odstranit radera ta_bort slett?
  poista t[oö]r[oö]l sil hapus удалить видалити udalit 删除 刪除 削除 삭제`;

/** Verbs that change state and do not also name a page, so they count wherever they start a phrase. */
export const COMMAND_VERB = matchAtStart(`(?:un|dis)?approve reject roll_back revert restore undo untrash undelete
  (?:de|re)?activate enable disable toggle publish republish rebuild reindex recalculate regenerate resync rerun retry
  requeue (?:up|down)_vote promote demote dismiss confirm mark (?:un)lock unblock unban unmute unpin unstar unwatch
  unfollow unlike unassign unarchive reopen impersonate increment decrement add_to(?:_cart)? trigger collapse
  genehmigen freigeben freischalten ablehnen (?:de)?aktivieren sperren entsperren ver(?:ö|oe?)ffentlichen
  best(?:ä|ae?)tigen zur(?:ü|ue?)cksetzen wiederherstellen stornieren archivieren abschlie(?:ß|ss)en erledigen
  approuver rejeter refuser valider publier (?:d[eé]s)?activer annuler archiver restaurer bloquer confirmer
  aprobar rechazar publicar (?:des)?activar cancelar anular archivar restaurar bloquear confirmar
  aprovar rejeitar (?:des)?ativar arquivar approva(?:re)? rifiuta pubblica (?:dis)?attiva(?:re)? annulla archivia
  ripristina conferma goedkeuren afwijzen publiceren (?:de)?activeren annuleren archiveren herstellen bevestigen
  zatwierd[zź] odrzu[cć] opublikuj (?:dez)?aktywuj anuluj przywr[oó][cć] godk[aä]nn onayla
  одобрить отклонить опубликовать отменить восстановить 批准 承認 승인`);

/** Verbs that are also nouns or page names. They count as a command only when applied to one resource. */
export const RESOURCE_VERB = matchExactly(`like star vote follow watch pin mute flag close complete done finish start
  stop pause resume run execute sync merge release ship accept decline assign claim clone duplicate copy move
  move_(?:up|down) lock block hide join leave apply renew refresh extend bump resolve acknowledge ack favou?rite
  bookmark fork deploy submit`);

/** Verbs that store their parameters. */
export const STORE_VERB = matchAtStart(
  'save store insert set speichern enregistrer guardar salvar salva opslaan zapisz',
);

/** Verbs with which a function name, such as a GraphQL field, announces a change. */
export const MODIFY_VERB = matchAtStart('update edit change modify rename patch upsert replace put set save move');

export const CREATE_VERBS = `create add new insert submit upload store register
  erstellen anlegen hinzuf(?:ü|ue?)gen neue?[rs]? cr[eé]er ajouter nouveau nouvelle crear agregar a[nñ]adir nuev[oa]
  criar adicionar nov[oa] crea aggiungi nuov[oa] toevoegen nieuwe? dodaj now[ya] utw[oó]rz`;
export const CREATE_VERB = matchAnywhere(CREATE_VERBS);

/** Names of operations that compute a result from their parameters. */
export const QUERY_VERB = matchAnywhere(`search query filter list find look_up preview validate check calculate convert
  render parse suggest autocomplete suchen? rechercher? buscar pesquisar cerca zoeken szukaj`);

/** Verbs with which the name of a remote procedure announces that it returns data. */
export const RETRIEVAL_VERB = matchAtStart(
  'get fetch read retrieve list find search query look_up count calculate convert',
);

/** Values of a command parameter that only display something. A number or an empty value selects no command. */
export const DISPLAY_VERB = matchAtStart('view show get edit download export \\d*');

/** A GET that returns a new credential. A CSRF token is not one. */
export const TOKEN_ISSUANCE =
  matchExactly(`(?:(?:get|new|create|generate|issue|refresh|renew|request|access|auth|api)_)*token
  tokens?_(?:create|generate|issue|refresh|renew) (?:create|generate|issue|renew)_(?:api_)?(?:key|secret)`);

/** Resources that exist once for an account or a site, so that a POST to them overwrites stored state. */
export const SINGLETON_RESOURCE = matchAnywhere(`settings? preferences? prefs options config(?:uration)? profile account
  me my self details avatar logo blocked_users einstellungen profil konto param[eè]tres ajustes configuraci[oó]n perfil impostazioni profilo
  instellingen ustawienia`);

/** Parameters whose value names the command that a front controller runs. */
export const COMMAND_PARAMETER = /^_?(action|act|do|op|operation|task|cmd|command|aktion|accion)$/i;

/** Parameters of a link that hold a CSRF token under a framework's own name. */
export const LINK_TOKEN_PARAMETER = /nonce$|^sec_?tok|^sesskey$/i;

/** Parameters that name a resource, whatever their value looks like. */
export const REFERENCE_PARAMETER =
  /(^| )(ids?|pk|uuid|guid|slug)$|^(\S+ )?(ref|sku|file(name)?|path|user(name)?|name)$/;

/** Parameters whose numeric value is a position, a flag or a size, and not an identifier. */
export const NON_REFERENCE_PARAMETER = matchAnywhere(`step stage page paged version ver v count total num max min size
  limit offset rows cols forms submit(?:ted)? sent save send ajax popup js json flag active enabled time timestamp ts form`);

/** Words of a route, parameter or operation that say nothing about the kind of resource. */
export const NON_RESOURCE_WORD = matchExactly(`${CREATE_VERBS} ${DELETE_VERBS}
  api rest v \\d+ admin wp index ids? pk uuid guid slug mutation query save edit update change modify show view details?
  list all get by form data results? items? records? payload bearbeiten modifier editar`);

/** Words that stand for the signed-in user in front of a collection. */
export const CURRENT_USER_WORD = matchExactly('me my self user');

/** Parameters whose value names the page that a front controller shows. */
export const PAGE_PARAMETER = /^(page|module|controller|option|route|r|section|taxonomy)$/i;

/** Fields of a record that often stand for it in URLs. */
export const NAME_FIELD = /^(\w*name|slug|key|code|sku|handle|login|path)$/i;

/** Fields of a record that hold its own URL. */
export const SELF_LINK_FIELD = /^(url|href|self|uri|@id)$/i;

/** Resource types whose records can sign in. */
export const ACCOUNT_TYPE = matchExactly('user account member administrator benutzer utilisateur usuario');

export const REMOVAL_VERB = matchAnywhere(DELETE_VERBS);

/** A removal that can be undone, and the list that holds what it removed. */
export const TRASH_WORD = matchAnywhere(
  'trash(?:ed)? (?:recycle_)?bin papierkorb corbeille papelera cestino prullenbak',
);

/** Pages of a resource that tend to hold the control that deletes it. */
export const MANAGEMENT_PAGE = matchAnywhere('edit settings manage change bearbeiten einstellungen modifier editar');

/** Fields in which each new value creates a shared record of its own. */
export const TAXONOMY_FIELD = matchAnywhere('tags? topics keywords new_?category tax_input');

/** Parameters that name who a new record belongs to. */
export const OWNER_PARAMETER = matchExactly('uid (?:post_)?(?:owner|author|creator)(?:_id)? user_id');

/** Collections whose records are credentials of the signed-in account. */
export const CREDENTIAL_COLLECTION = matchAnywhere('tokens? (?:ssh_|gpg_|access_)?keys oauth_2?');

/** A display setting, as `name value`, that applications store in the user's profile when a link carries it. */
export const DISPLAY_PREFERENCE =
  matchExactly(`(?:mode|style|layout|display)_(?:list|grid|excerpt|extended|detail|split|unified|compact|tiles)
  whitespace_[a-z]+_[a-z]+`);

/** The label of a link that only changes how a list is shown. */
export const LIST_VIEW_LABEL = matchExactly(`(?:toggle|clear|reset)_(?:all_)?(?:sort(?:ing)?|filters?|search|selection)
  remove_(?:from_sort(?:ing)?|(?:all_)?filters)`);

/** Sections whose records configure the account or the site that holds them. */
export const CONFIGURATION_SECTION = matchExactly('settings preferences einstellungen');

/** A section with one form for each chat or notification service that the application can post to. */
export const INTEGRATION_SECTION = matchAnywhere('(?:web_)?hooks integrations');
