#include "registry/attributes.h"

#include "registry/define.h"

void sg_attribute_table_release(sg_attribute_table *table) {
    free(table->settings.items);
    sg_strings_release(&table->owners);
    free(table->newest.items);
    *table = (sg_attribute_table){0};
}

static bool is_same_owner(sg_owner a, sg_owner b) {
    if (!a.domain != !b.domain || strcmp(a.name, b.name) != 0) return false;
    return !a.domain || strcmp(a.domain, b.domain) == 0;
}

/* NULL if no owner of that name ever had a setting. */
static uint32_t *newest_of(const sg_attribute_table *table, sg_owner owner) {
    uint32_t id = sg_strings_find(&table->owners, sg_text_of(owner.name));
    return id < table->newest.count ? &table->newest.items[id] : NULL;
}

bool sg_attribute_set(sg_registry *registry, sg_attribute setting) {
    sg_attribute_table *table = &registry->attributes;
    uint32_t id = sg_strings_intern(&table->owners, sg_text_of(setting.owner.name));
    if (id == SG_NONE || !sg_ids_cover(&table->newest, id)) return false;
    const char *domain = setting.owner.domain;
    setting.owner.domain = domain ? sg_registry_keep(registry, domain) : NULL;
    setting.owner.name = sg_registry_keep(registry, setting.owner.name);
    setting.name = sg_registry_keep(registry, setting.name);
    setting.older = table->newest.items[id];
    if (!setting.name || !setting.owner.name || (domain && !setting.owner.domain) ||
        !SG_PUSH(table->settings, setting))
        return false;
    table->newest.items[id] = table->settings.count - 1;
    /* Built-in ones are set just before they are first asked for, so no answer has gone stale. */
    if (!setting.format) registry->version++;
    return true;
}

void sg_attribute_unset(sg_registry *registry, sg_owner owner, const char *name, int64_t level) {
    sg_attribute_table *table = &registry->attributes;
    for (uint32_t *link = newest_of(table, owner); link && *link != SG_NONE;) {
        sg_attribute *setting = &table->settings.items[*link];
        if (is_same_owner(setting->owner, owner) && setting->level == level &&
            strcmp(setting->name, name) == 0)
            *link = setting->older;
        else
            link = &setting->older;
    }
    registry->version++;
}

const sg_attribute *sg_attribute_next(const sg_registry *registry, sg_owner owner,
                                      const sg_attribute *previous) {
    const sg_attribute_table *table = &registry->attributes;
    const uint32_t *link = previous ? &previous->older : newest_of(table, owner);
    for (; link && *link != SG_NONE; link = &table->settings.items[*link].older)
        if (is_same_owner(table->settings.items[*link].owner, owner))
            return &table->settings.items[*link];
    return NULL;
}

/* An operator that broadcasts may be elementwise too, and then the narrower group wins. */
static bool is_narrower(sg_owner a, sg_owner b) {
    return is_same_owner(a, (sg_owner){NULL, "broadcast"}) &&
           is_same_owner(b, (sg_owner){NULL, "elementwise"});
}

static void compete(sg_resolution *best, const sg_attribute *setting) {
    const sg_attribute *winner = best->winner;
    if (!winner || setting->level > winner->level) {
        *best = (sg_resolution){setting, NULL};
        return;
    }
    if (setting->level < winner->level || is_same_owner(setting->owner, winner->owner)) return;
    if (is_narrower(setting->owner, winner->owner))
        best->winner = setting;
    else if (setting->level != SG_DEFAULT_LEVEL && !is_narrower(winner->owner, setting->owner))
        best->rival = setting;
}

/* With no format, the built-in settings of all count. */
static void consider(const sg_registry *registry, sg_owner owner, const char *name,
                     const sg_format *format, sg_resolution *best) {
    for (const sg_attribute *it = NULL; (it = sg_attribute_next(registry, owner, it));)
        if (strcmp(it->name, name) == 0 && (!it->format || !format || it->format == format))
            compete(best, it);
}

sg_resolution sg_attribute_of_op(const sg_registry *registry, const sg_op *op, const char *name,
                                 const char *joining) {
    const sg_format *format = sg_registry_format_of_domain(registry, sg_text_of(op->domain));
    sg_resolution best = {0};
    consider(registry, (sg_owner){op->domain, op->name}, name, format, &best);
    for (const char *const *group = op->groups; *group; group++)
        consider(registry, (sg_owner){NULL, *group}, name, format, &best);
    if (joining) consider(registry, (sg_owner){NULL, joining}, name, format, &best);
    return best;
}

sg_resolution sg_attribute_of_group(const sg_registry *registry, const char *group,
                                    const char *name) {
    sg_resolution best = {0};
    consider(registry, (sg_owner){NULL, group}, name, NULL, &best);
    return best;
}
