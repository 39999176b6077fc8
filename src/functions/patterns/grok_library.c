// The patterns that logs commonly need. Each is wrapped in a group where it is used. They are all
// ASCII, which lets PCRE2 run without Unicode on ASCII text.
#include "functions/patterns/grok_library.h"

#include <stddef.h>

const GrokPattern grok_library[] = {
    // Words and spaces
    {"WORD", "\\b\\w+\\b"},
    {"NOTSPACE", "\\S+"},
    {"SPACE", "\\s*"},
    {"DATA", ".*?"},
    {"GREEDYDATA", ".*"},
    {"QUOTEDSTRING",
     "(?<!\\\\)(?>\"(?:[^\"\\\\]++|\\\\.)*+\"|'(?:[^'\\\\]++|\\\\.)*+'|`(?:[^`\\\\]++|\\\\.)*+`)"},
    {"QS", "%{QUOTEDSTRING}"},

    // Numbers
    {"INT", "[-+]?[0-9]+"},
    {"POSINT", "\\b[1-9][0-9]*\\b"},
    {"NONNEGINT", "\\b[0-9]+\\b"},
    {"BASE10NUM", "(?<![-+.0-9])[-+]?+(?:[0-9]++(?:\\.[0-9]++)?+|\\.[0-9]++)"},
    {"NUMBER", "%{BASE10NUM}"},
    {"HEXDIGIT", "[0-9a-fA-F]"},
    {"BASE16NUM", "(?<!%{HEXDIGIT})[-+]?(?:0x)?%{HEXDIGIT}+"},
    {"BASE16FLOAT",
     "\\b(?<![.0-9a-fA-F])[-+]?(?:0x)?(?:%{HEXDIGIT}+(?:\\.%{HEXDIGIT}*)?|\\.%{HEXDIGIT}+)\\b"},

    // Identifiers
    {"USERNAME", "[-.0-9A-Z_a-z]+"},
    {"USER", "%{USERNAME}"},
    {"EMAILATOM", "[-!#$%&'*+/0-9=?A-Z^_`a-z{|}~]"},
    {"EMAILLOCALPART", "%{EMAILATOM}{1,64}(?:\\.%{EMAILATOM}{1,62})*"},
    {"EMAILADDRESS", "%{EMAILLOCALPART}@%{HOSTNAME}"},
    {"UUID", "%{HEXDIGIT}{8}(?:-%{HEXDIGIT}{4}){3}-%{HEXDIGIT}{12}"},
    {"URN", "urn:[0-9A-Za-z][-0-9A-Za-z]{0,31}:(?:[-!#$'()*+,./0-9:;=?@A-Z_a-z]|%%{HEXDIGIT}{2})+"},

    // Networks
    {"COMMONMAC", "%{HEXDIGIT}{2}(?::%{HEXDIGIT}{2}){5}"},
    {"WINDOWSMAC", "%{HEXDIGIT}{2}(?:-%{HEXDIGIT}{2}){5}"},
    {"CISCOMAC", "%{HEXDIGIT}{4}(?:\\.%{HEXDIGIT}{4}){2}"},
    {"MAC", "%{COMMONMAC}|%{WINDOWSMAC}|%{CISCOMAC}"},
    {"IPV4OCTET", "(?>25[0-5]|2[0-4][0-9]|[01][0-9][0-9]|[0-9][0-9]?)"},
    {"IPV4", "(?<![0-9])%{IPV4OCTET}\\.%{IPV4OCTET}\\.%{IPV4OCTET}\\.%{IPV4OCTET}(?![0-9])"},
    {"IPV6GROUP", "[0-9a-fA-F]{1,4}"},
    {"IPV6GROUPS", "%{IPV6GROUP}(?::%{IPV6GROUP}){0,6}"},
    {"IPV6", "(?=[0-9a-fA-F]{0,4}+:)(?:(?:%{IPV6GROUP}:){6}(?:%{IPV4}|%{IPV6GROUP}:%{IPV6GROUP})|"
             "%{IPV6GROUPS}?::(?:(?:%{IPV6GROUP}:){0,5}%{IPV4}|%{IPV6GROUPS})?)(?:%[-.\\w]+)?"},
    {"IP", "%{IPV6}|%{IPV4}"},
    {"HOSTLABEL", "[0-9A-Za-z][-0-9A-Za-z]{0,62}"},
    {"HOSTNAME", "\\b%{HOSTLABEL}(?:\\.%{HOSTLABEL})*(?:\\.)?"},
    {"IPORHOST", "%{IP}|%{HOSTNAME}"},
    {"HOSTPORT", "%{IPORHOST}:%{POSINT}"},

    // Paths and URIs
    {"UNIXPATH", "/[-!$%+,./:@_~[:alnum:]]*"},
    {"WINPATH", "(?>[A-Za-z]+:|\\\\)\\\\[^*?]*"},
    {"PATH", "%{UNIXPATH}|%{WINPATH}"},
    {"TTY", "/dev/(?:pts|tty[pq]?)\\w*/?[0-9]+"},
    {"URIPROTO", "[A-Za-z][-+.0-9A-Za-z]+"},
    {"URIHOST", "%{IPORHOST}(?::%{POSINT})?"},
    {"URIPATH", "/[-!#$%&'()*+,./0-9:;=@A-Z_a-z{}~]*"},
    {"URIQUERY", "[-!#$%&'()*+,./0-9:;<=>?@A-Z\\[\\]_a-z{|}~]*"},
    {"URIPARAM", "\\?%{URIQUERY}"},
    {"URIPATHPARAM", "%{URIPATH}%{URIPARAM}?"},
    {"URI", "%{URIPROTO}://(?:%{USER}(?::[^@]*)?@)?%{URIHOST}?%{URIPATHPARAM}?"},

    // Dates and times; months are English or German
    {"MONTH",
     "\\b(?:[Jj](?:an(?:uary?)?|un[ei]?|ul[iy]?)|[Ff]eb(?:ruary?)?|[Mm](?:[a\\xE4]?r(?:ch|z)?"
     "|a[iy])|[Aa](?:pr(?:il)?|ug(?:ust)?)|[Ss]ep(?:tember)?|[Oo][ck]t(?:ober)?|[Nn]ov"
     "(?:ember)?|[Dd]e[cz](?:ember)?)\\b"},
    {"MONTHNUM", "0?[1-9]|1[012]"},
    {"MONTHNUM2", "0[1-9]|1[012]"},
    {"MONTHDAY", "[12][0-9]|3[01]|0?[1-9]"},
    {"DAY", "(?:Mon|Fri|Sun)(?:day)?|Tue(?:sday)?|Wed(?:nesday)?|Thu(?:rsday)?|Sat(?:urday)?"},
    {"YEAR", "(?:[0-9]{2}){1,2}"},
    {"HOUR", "2[0-3]|[01]?[0-9]"},
    {"ISO8601_HOUR", "2[0-3]|[01][0-9]"},
    {"MINUTE", "[0-5][0-9]"},
    {"SECOND", "(?:60|[0-5]?[0-9])(?:[,.:][0-9]+)?"},
    {"ISO8601_SECOND", "%{SECOND}"},
    {"TIME", "%{HOUR}:%{MINUTE}:%{SECOND}(?![0-9])"},
    {"TZ", "UTC|[ACEMP][DS]T"},
    {"ISO8601_TIMEZONE", "Z|[-+]%{HOUR}:?%{MINUTE}"},
    {"TIMESTAMP_ISO8601",
     "%{YEAR}-%{MONTHNUM}-%{MONTHDAY}[ T]%{HOUR}:?%{MINUTE}(?::?%{SECOND})?%{ISO8601_TIMEZONE}?"},
    {"DATE_US", "%{MONTHNUM}[-/]%{MONTHDAY}[-/]%{YEAR}"},
    {"DATE_EU", "%{MONTHDAY}[-./]%{MONTHNUM}[-./]%{YEAR}"},
    {"DATE", "%{DATE_US}|%{DATE_EU}"},
    {"DATESTAMP", "%{DATE}[ -]%{TIME}"},
    {"DATESTAMP_RFC822", "%{DAY} %{MONTH} %{MONTHDAY} %{YEAR} %{TIME} %{TZ}"},
    {"DATESTAMP_RFC2822", "%{DAY}, %{MONTHDAY} %{MONTH} %{YEAR} %{TIME} %{ISO8601_TIMEZONE}"},
    {"DATESTAMP_OTHER", "%{DAY} %{MONTH} %{MONTHDAY} %{TIME} %{TZ} %{YEAR}"},
    {"DATESTAMP_EVENTLOG", "%{YEAR}%{MONTHNUM2}%{MONTHDAY}%{HOUR}%{MINUTE}%{SECOND}"},
    {"HTTPDATE", "%{MONTHDAY}/%{MONTH}/%{YEAR}:%{TIME} %{INT}"},
    {"HTTPDERROR_DATE", "%{DAY} %{MONTH} %{MONTHDAY} %{TIME} %{YEAR}"},
    {"SYSLOGTIMESTAMP", "%{MONTH} +%{MONTHDAY} %{TIME}"},

    // Logs; captures have the names of the Elastic Common Schema
    {"LOGLEVEL",
     "[Tt]race|[Dd]ebug|[Nn]otice|[Ii]nfo?(?:rmation)?|[Ww]arn?(?:ing)?|[Ee]rr?(?:or)?"
     "|[Cc]rit?(?:ical)?|[Aa]lert|[Ff]atal|[Ss]evere|[Ee]merg(?:ency)?|TRACE|DEBUG|NOTICE"
     "|INFO?(?:RMATION)?|WARN?(?:ING)?|ERR?(?:OR)?|CRIT?(?:ICAL)?|ALERT|FATAL|SEVERE|EMERG"
     "(?:ENCY)?"},
    {"PROG", "[!-Z\\\\^-~]+"},
    {"SYSLOGPROG", "%{PROG:process.name}(?:\\[%{POSINT:process.pid:int}\\])?"},
    {"SYSLOGHOST", "%{IPORHOST}"},
    {"SYSLOGFACILITY",
     "<%{NONNEGINT:log.syslog.facility.code:int}.%{NONNEGINT:log.syslog.priority:int}>"},
    {"SYSLOGBASE",
     "%{SYSLOGTIMESTAMP:timestamp} (?:%{SYSLOGFACILITY} )?%{SYSLOGHOST:host.hostname} "
     "%{SYSLOGPROG}:"},
    {"SYSLOGBASE2",
     "(?<timestamp>%{SYSLOGTIMESTAMP}|%{TIMESTAMP_ISO8601})(?: %{SYSLOGFACILITY})?(?: "
     "%{SYSLOGHOST:host.hostname})?(?: %{SYSLOGPROG}:)?"},
    {"SYSLOGLINE", "%{SYSLOGBASE2} %{GREEDYDATA:message}"},
    {"SYSLOG5424PRINTASCII", "[!-~]+"},
    {"SYSLOG5424PRI", "<%{NONNEGINT:log.syslog.priority:int}>"},
    {"SYSLOG5424SD", "\\[.*?\\]+"},
    {"SYSLOG5424BASE",
     "%{SYSLOG5424PRI}%{NONNEGINT:system.syslog.version} +(?:-|"
     "%{TIMESTAMP_ISO8601:timestamp}) +(?:-|%{IPORHOST:host.hostname}) +(?:-"
     "|(?<process.name>[!-~]+)) +(?:-|%{POSINT:process.pid:int}) +(?:-"
     "|(?<event.code>[!-~]+)) +(?:-|%{SYSLOG5424SD:system.syslog.structured_data})?"},
    {"SYSLOG5424LINE", "%{SYSLOG5424BASE} +%{GREEDYDATA:message}"},
    {"HTTPDUSER", "%{EMAILADDRESS}|%{USER}"},
    {"HTTPD_REQUEST",
     "%{WORD:http.request.method} %{NOTSPACE:url.original}(?: HTTP/%{NUMBER:http.version})?|"
     "%{DATA}"},
    {"HTTPD_COMMONLOG",
     "%{IPORHOST:source.address} (?:-|%{HTTPDUSER:apache.access.user.identity}) (?:-|"
     "%{HTTPDUSER:user.name}) \\[%{HTTPDATE:timestamp}\\] \"%{HTTPD_REQUEST}\" (?:-|"
     "%{INT:http.response.status_code:int}) (?:-|%{INT:http.response.body.bytes:long})"},
    {"HTTPD_COMBINEDLOG", "%{HTTPD_COMMONLOG} \"(?:-|%{DATA:http.request.referrer})\" \"(?:-|"
                          "%{DATA:user_agent.original})\""},
    {"COMMONAPACHELOG", "%{HTTPD_COMMONLOG}"},
    {"COMBINEDAPACHELOG", "%{HTTPD_COMBINEDLOG}"},
    {"JAVACLASS", "(?:[$A-Z_a-z][$0-9A-Z_a-z]*\\.)*[$A-Z_a-z][$0-9A-Z_a-z]*"},
    {"JAVAFILE", "[- $.0-9A-Z_a-z]+"},
    {"JAVAMETHOD", "<(?:cl)?init>|[$A-Z_a-z][$0-9A-Z_a-z]*"},
    {"JAVATHREAD", "[A-Z]{2}-Processor[0-9]+"},
    {"JAVALOGMESSAGE", ".*"},
    {"JAVASTACKTRACEPART",
     "\\s*at %{JAVACLASS:java.log.origin.class.name}\\.%{JAVAMETHOD:log.origin.function}\\("
     "%{JAVAFILE:log.origin.file.name}(?::%{INT:log.origin.file.line:int})?\\)"},

    {NULL, NULL},
};
