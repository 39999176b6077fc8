// Writes a date by a compiled pattern.
#include <stdlib.h>

#include "base/date_pattern.h"
#include "base/number.h"

static char *write_text(const char *text, char *out) {
    return mempcpy(out, text, strlen(text));
}

static inline char *write_number(const PatternPiece *piece, int64_t value, char *out) {
    if (LIKELY(piece->least == 2 && (uint64_t)value < 100)) {
        format_two_digits((unsigned)value, out);
        return out + 2;
    }
    // A year that outgrows its pattern says so with a sign.
    bool outgrown = piece->field >= FIELD_WEEK_BASED_YEAR && piece->least >= 4 &&
                    value >= (int64_t)powers_of_ten[piece->least];
    if (value < 0 || outgrown) {
        *out++ = outgrown ? '+' : '-';
    }
    return out + format_padded((uint64_t)llabs(value), piece->least, out);
}

// Drops zeros from the end of `most` digits while more than `least` remain.
static inline char *write_fraction(uint32_t nanos, size_t least, size_t most, char *out) {
    out[0] = (char)('0' + nanos / 100000000);
    format_padded(nanos % 100000000, 8, out + 1);
    while (most > least && out[most - 1] == '0') {
        most--;
    }
    return out + most;
}

// By its letters: +01 or +0130, +0100, +01:00, and the last two with any seconds.
static char *write_offset(const PatternPiece *piece, int32_t offset, char *out) {
    if (offset == 0 && piece->text) {
        return write_text(piece->text, out);
    }
    unsigned size = (unsigned)abs(offset);
    unsigned parts[] = {size / 3600, size / 60 % 60, size % 60};
    size_t count = piece->least == 1 ? 1 + (parts[1] != 0) : 2 + (piece->least > 3 && parts[2]);
    *out++ = offset < 0 ? '-' : '+';
    for (size_t i = 0; i < count; i++, out += 2) {
        if (i > 0 && (piece->least == 3 || piece->least == 5)) {
            *out++ = ':';
        }
        format_two_digits(parts[i], out);
    }
    return out;
}

// GMT+1 and GMT+5:30, or in full GMT+01:00.
static char *write_gmt_offset(const PatternPiece *piece, int32_t offset, char *out) {
    out = write_text("GMT", out);
    size_t length = offset ? format_utc_offset(offset, out) : 0;
    if (length && piece->least == 1) {
        length = offset % 3600 ? length : 3;
        if (out[1] == '0') {
            memmove(out + 1, out + 2, --length - 1);
        }
    }
    return out + length;
}

static char *write_epoch(const PatternPiece *piece, Instant instant, char *out) {
    if (instant.seconds < 0) {
        *out++ = '-';
        instant.seconds = -instant.seconds - (instant.nanos != 0);
        instant.nanos = instant.nanos ? NANOS_PER_SECOND - instant.nanos : 0;
    }
    uint64_t per_second = powers_of_ten[piece->length];
    uint64_t scaled = instant.nanos * per_second;
    out += format_uint64((uint64_t)instant.seconds * per_second + scaled / NANOS_PER_SECOND, out);
    if (scaled % NANOS_PER_SECOND == 0) {
        return out;
    }
    *out++ = '.';
    return write_fraction((uint32_t)(scaled % NANOS_PER_SECOND), 1, 9, out);
}

static char *write_rare_piece(const PatternPiece *piece, const LocalTime *time, WeekRule weeks,
                              char *out) {
    int64_t value = local_time_field(time, piece->field, weeks);
    switch (piece->kind) {
    case PIECE_SHORT_YEAR:
        return write_number(piece, llabs(value) % 100, out);
    case PIECE_WORD:
        return write_text(piece->words[value - date_fields[piece->field].least], out);
    case PIECE_OFFSET:
        return write_offset(piece, (int32_t)value, out);
    case PIECE_GMT_OFFSET:
        return write_gmt_offset(piece, (int32_t)value, out);
    case PIECE_ZONE_NAME:
        return write_text(time_zone_name(time->zone.zone), out);
    case PIECE_ZONE_ABBREVIATION:
        return write_text(time_zone_abbreviation(time->zone.zone, time->instant.seconds), out);
    case PIECE_EPOCH:
        return write_epoch(piece, time->instant, out);
    default:
        return out;
    }
}

static void fill_form(const DateForm *form, const LocalTime *time, WeekRule weeks,
                      char *restrict out) {
    memcpy(out, form->text, MAX_FORM_BYTES);
    for (const FormBlank *blank = form->blanks; blank < form->blanks + form->blank_count; blank++) {
        char *digits = out + blank->offset;
        unsigned value = blank->width == 3 ? time->instant.nanos / 1000000
                                           : (unsigned)local_time_field(time, blank->field, weeks);
        if (blank->width == 4) {
            format_two_digits(value / 100, digits);
        } else if (blank->width == 3) {
            *digits = (char)('0' + value / 100);
        }
        format_two_digits(value % 100, digits + blank->width - 2);
    }
}

size_t date_pattern_write(const DatePattern *pattern, const LocalTime *time, char *restrict text) {
    if (pattern->is_iso && pattern->steady == UNIT_MILLISECOND && !time->zone.period.offset) {
        return format_instant(time->instant, 3, text);
    }
    char *out = text;
    const PatternPiece *end = pattern->pieces.items + pattern->pieces.count;
    const PatternPiece *piece = pattern->pieces.items;
    if (LIKELY(time->date.year > 0 && time->date.year <= 9999)) {
        fill_form(&pattern->form, time, pattern->weeks, out);
        out += pattern->form.length;
        piece += pattern->form.piece_count;
    }
    for (; piece < end; piece++) {
        if (piece->kind == PIECE_LITERAL && piece->length == 1) {
            *out++ = *piece->text;
            continue;
        }
        char *start = out;
        if (piece->kind == PIECE_NUMBER) {
            out = write_number(piece, local_time_field(time, piece->field, pattern->weeks), out);
        } else if (piece->kind == PIECE_FRACTION) {
            out = write_fraction(time->instant.nanos, piece->least, piece->most, out);
        } else if (piece->kind == PIECE_LITERAL) {
            out = mempcpy(out, piece->text, piece->length);
        } else if (piece->kind != PIECE_OPTIONAL) {
            out = write_rare_piece(piece, time, pattern->weeks, out);
        }
        size_t length = (size_t)(out - start);
        if (UNLIKELY(length < piece->padding)) {
            memmove(start + piece->padding - length, start, length);
            memset(start, ' ', piece->padding - length);
            out = start + piece->padding;
        }
    }
    return (size_t)(out - text);
}
