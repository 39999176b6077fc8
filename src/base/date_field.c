#include "base/date_field.h"

#define MAX_YEAR 999999999
#define ANY_VALUE INT64_MIN, INT64_MAX

const DateFieldInfo date_fields[FIELD_COUNT] = {
    [FIELD_NANO_OF_SECOND] = {"nano_of_second", UNIT_NANOSECOND, 0, 999999999},
    [FIELD_NANO_OF_DAY] = {"nano_of_day", UNIT_NANOSECOND, 0, 86399999999999},
    [FIELD_MICRO_OF_SECOND] = {"micro_of_second", UNIT_MICROSECOND, 0, 999999},
    [FIELD_MICRO_OF_DAY] = {"micro_of_day", UNIT_MICROSECOND, 0, 86399999999},
    [FIELD_MILLI_OF_SECOND] = {"milli_of_second", UNIT_MILLISECOND, 0, 999},
    [FIELD_MILLI_OF_DAY] = {"milli_of_day", UNIT_MILLISECOND, 0, 86399999},
    [FIELD_SECOND_OF_MINUTE] = {"second_of_minute", UNIT_SECOND, 0, 59},
    [FIELD_SECOND_OF_DAY] = {"second_of_day", UNIT_SECOND, 0, 86399},
    [FIELD_INSTANT_SECONDS] = {"instant_seconds", UNIT_SECOND, ANY_VALUE},
    [FIELD_MINUTE_OF_HOUR] = {"minute_of_hour", UNIT_MINUTE, 0, 59},
    [FIELD_MINUTE_OF_DAY] = {"minute_of_day", UNIT_MINUTE, 0, 1439},
    [FIELD_HOUR_OF_DAY] = {"hour_of_day", UNIT_HOUR, 0, 23},
    [FIELD_HOUR_OF_AMPM] = {"hour_of_ampm", UNIT_HOUR, 0, 11},
    [FIELD_CLOCK_HOUR_OF_DAY] = {"clock_hour_of_day", UNIT_HOUR, 1, 24},
    [FIELD_CLOCK_HOUR_OF_AMPM] = {"clock_hour_of_ampm", UNIT_HOUR, 1, 12},
    [FIELD_AMPM_OF_DAY] = {"ampm_of_day", UNIT_HOUR, 0, 1},
    [FIELD_EPOCH_DAY] = {"epoch_day", UNIT_DAY, ANY_VALUE},
    [FIELD_DAY_OF_WEEK] = {"day_of_week", UNIT_DAY, 1, 7},
    [FIELD_DAY_OF_MONTH] = {"day_of_month", UNIT_DAY, 1, 31},
    [FIELD_DAY_OF_YEAR] = {"day_of_year", UNIT_DAY, 1, 366},
    [FIELD_ALIGNED_DAY_OF_WEEK_IN_MONTH] = {"aligned_day_of_week_in_month", UNIT_DAY, 1, 7},
    [FIELD_ALIGNED_DAY_OF_WEEK_IN_YEAR] = {"aligned_day_of_week_in_year", UNIT_DAY, 1, 7},
    [FIELD_ALIGNED_WEEK_OF_MONTH] = {"aligned_week_of_month", UNIT_DAY, 1, 5},
    [FIELD_ALIGNED_WEEK_OF_YEAR] = {"aligned_week_of_year", UNIT_DAY, 1, 53},
    [FIELD_LOCAL_DAY_OF_WEEK] = {NULL, UNIT_DAY, 1, 7},
    [FIELD_WEEK_OF_MONTH] = {NULL, UNIT_DAY, 0, 6},
    [FIELD_WEEK_OF_WEEK_BASED_YEAR] = {NULL, UNIT_DAY, 1, 53},
    [FIELD_WEEK_BASED_YEAR] = {NULL, UNIT_DAY, -MAX_YEAR, MAX_YEAR},
    [FIELD_MONTH_OF_YEAR] = {"month_of_year", UNIT_MONTH, 1, 12},
    [FIELD_PROLEPTIC_MONTH] = {"proleptic_month", UNIT_MONTH, ANY_VALUE},
    [FIELD_QUARTER_OF_YEAR] = {NULL, UNIT_QUARTER, 1, 4},
    [FIELD_YEAR] = {"year", UNIT_YEAR, -MAX_YEAR, MAX_YEAR},
    [FIELD_YEAR_OF_ERA] = {"year_of_era", UNIT_YEAR, 1, MAX_YEAR},
    [FIELD_ERA] = {"era", UNIT_YEAR, 0, 1},
    [FIELD_OFFSET_SECONDS] = {"offset_seconds", UNIT_YEAR, -64800, 64800},
};

static int days_into_week(WeekRule weeks, int64_t day) {
    return (weekday_from_days(day) - weeks.first_day + 7) % 7;
}

int64_t first_week_start(WeekRule weeks, int64_t first_day) {
    int before = days_into_week(weeks, first_day);
    return first_day - before + (7 - before < weeks.minimal_days ? 7 : 0);
}

static int64_t new_year(int64_t year) {
    return days_from_civil((CivilDate){year, 1, 1});
}

static int64_t week_based_year(const LocalTime *time, WeekRule weeks) {
    int64_t year = time->date.year;
    return year - (time->day < first_week_start(weeks, new_year(year))) +
           (time->day >= first_week_start(weeks, new_year(year + 1)));
}

static int64_t clock_field(const LocalTime *time, DateField field) {
    int64_t second = time->second_of_day;
    int64_t nanos = time->instant.nanos;
    switch (field) {
    case FIELD_NANO_OF_SECOND:
        return nanos;
    case FIELD_NANO_OF_DAY:
        return second * NANOS_PER_SECOND + nanos;
    case FIELD_MICRO_OF_SECOND:
        return nanos / 1000;
    case FIELD_MICRO_OF_DAY:
        return second * 1000000 + nanos / 1000;
    case FIELD_MILLI_OF_SECOND:
        return nanos / 1000000;
    case FIELD_MILLI_OF_DAY:
        return second * 1000 + nanos / 1000000;
    case FIELD_SECOND_OF_DAY:
        return second;
    case FIELD_MINUTE_OF_DAY:
        return second / 60;
    case FIELD_HOUR_OF_AMPM:
        return second / 3600 % 12;
    case FIELD_CLOCK_HOUR_OF_DAY:
        return (second / 3600 + 23) % 24 + 1;
    case FIELD_CLOCK_HOUR_OF_AMPM:
        return (second / 3600 + 11) % 12 + 1;
    case FIELD_AMPM_OF_DAY:
        return second / 3600 / 12;
    default:
        return time->instant.seconds;
    }
}

int64_t local_time_rare_field(const LocalTime *time, DateField field, WeekRule weeks) {
    CivilDate date = time->date;
    switch (field) {
    case FIELD_EPOCH_DAY:
        return time->day;
    case FIELD_DAY_OF_WEEK:
        return weekday_from_days(time->day);
    case FIELD_DAY_OF_YEAR:
        return time->day - new_year(date.year) + 1;
    case FIELD_ALIGNED_DAY_OF_WEEK_IN_MONTH:
        return (date.day - 1) % 7 + 1;
    case FIELD_ALIGNED_DAY_OF_WEEK_IN_YEAR:
        return (time->day - new_year(date.year)) % 7 + 1;
    case FIELD_ALIGNED_WEEK_OF_MONTH:
        return (date.day - 1) / 7 + 1;
    case FIELD_ALIGNED_WEEK_OF_YEAR:
        return (time->day - new_year(date.year)) / 7 + 1;
    case FIELD_LOCAL_DAY_OF_WEEK:
        return days_into_week(weeks, time->day) + 1;
    case FIELD_WEEK_OF_MONTH:
        return (time->day + 7 - first_week_start(weeks, time->day - date.day + 1)) / 7;
    case FIELD_WEEK_OF_WEEK_BASED_YEAR:
        return (time->day - first_week_start(weeks, new_year(week_based_year(time, weeks)))) / 7 +
               1;
    case FIELD_WEEK_BASED_YEAR:
        return week_based_year(time, weeks);
    case FIELD_PROLEPTIC_MONTH:
        return date.year * 12 + date.month - 1;
    case FIELD_QUARTER_OF_YEAR:
        return (date.month + 2) / 3;
    case FIELD_ERA:
        return date.year > 0;
    case FIELD_OFFSET_SECONDS:
        return time->zone.period.offset;
    default:
        return clock_field(time, field);
    }
}
