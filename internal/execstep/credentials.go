package execstep

import (
	"os"
	"regexp"
	"strings"
)

// These judge a variable's name word by word, in capitals. Words are often run together, as in
// PGPASSWORD or APIKEY.
var (
	credentialWord = regexp.MustCompile(`SECRET|PASSW|PASSPHRASE|PASSCODE|CREDENTIAL|TOKEN|WEBHOOK|COOKIE|JWT|` +
		`(API|ACCESS|PRIVATE)KEY|(KEYS?|KEY(FILE|PATH|ID|STORE|TAB)|PASS(FILE)?|PWD|AUTH|DSN|CREDS?)$|` +
		`^(PAT|PW|PSK|T?OTP|BEARER|AUTHORI[SZ]ATION)$`)
	// innocentWord matches words that hold a credential's word by chance.
	innocentWord = regexp.MustCompile(`TOKENI[SZ]|SECRETAR|SECRETION|COOKIECUTTER|SACRED|` +
		`(BY|COM|SUR|OVER|MULTI|LOW|HIGH|BAND)PASS$|(MON|DON|TUR|TURN|HOC|JOC|WHIS|HOT)KEYS?$`)
	// A word is a row of letters, and in camel case a capital starts a new one.
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
	letters   = regexp.MustCompile(`[A-Z]+`)

	// These are whole names that their words would judge wrongly. PAT_ starts the settings of Cray's
	// profiler.
	credentialName = regexp.MustCompile(`^(KRB5CCNAME|X509_USER_PROXY|BW_SESSION|OP_SESSION.*)$`)
	innocentName   = regexp.MustCompile(`^(OLD)?PWD$|^PAT_(RT|BUILD|REPORT)_|(^|_)(MAX|MIN|NUM)_(\w+_)?TOKENS$`)
)

func namesCredential(name string) bool {
	if innocentName.MatchString(name) {
		return false
	}
	spaced := strings.ToUpper(wordStart.ReplaceAllString(name, "$1 $2"))
	for _, word := range letters.FindAllString(spaced, -1) {
		suspectPart := innocentWord.ReplaceAllString(word, "-")
		if credentialWord.MatchString(suspectPart) {
			return true
		}
	}
	return credentialName.MatchString(name)
}

// credentialForms are how credentials look within a value. The first group of each is the
// credential itself.
var credentialForms = []*regexp.Regexp{
	// A URL with a password, or with a token for its user. Digits and then a slash are a port.
	regexp.MustCompile(`://[^\s/:]*:([^\s/]+|[0-9]*[^\s/0-9]\S*)@`),
	regexp.MustCompile(`https?://([\w-]{20,}):?@`),
	// The same without a scheme, as proxies and database drivers take it. PORT@HOST is a licence server.
	regexp.MustCompile(`(?:^|[\s=])[\w.%+-]+:([0-9]*[^\s:@/0-9][^\s:@/]*)@[\w.(\[-]`),
	regexp.MustCompile(`^[\w%+-]+:([0-9]+)@[\w.-]+:[0-9]+/?$`),
	regexp.MustCompile(`jdbc:oracle:\w+:\w+/([^\s@]+)@`),
	// Signed URLs, webhooks and private conda channels.
	regexp.MustCompile(`(?i)[?&](?:sig|(?:x-\w+-)?signature)=([^\s&]+)`),
	regexp.MustCompile(`(?:hooks\.slack\.com|discord(?:app)?\.com/api/webhooks|webhook\.office\.com)/(\S+)`),
	regexp.MustCompile(`https?://\S+/t/([\w-]{20,})`),
	// An HTTP header, a private key and a JSON web token.
	regexp.MustCompile(`(?i)(?:\bbearer|authorization: *\w+) +([\w.~+/=-]{8,})`),
	regexp.MustCompile(`(?s)PRIVATE KEY(?: BLOCK)?-----(.+)`),
	regexp.MustCompile(`(eyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]*)`),
	// The tokens of well-known services. After a slash, one is more likely a folder's name.
	regexp.MustCompile(`(?:^|[^\w/-])(` +
		`(?:gh[pousr]_|hf_|npm_|[sr]k_(?:live|test)_|dop_v1_|AGE-SECRET-KEY-)[A-Za-z0-9]{16,}|` +
		`(?:github_pat_|glpat-|xox[abeprs]-|xapp-|pypi-Ag|AIza|ya29\.|hvs\.|dckr_pat_|sk-(?:ant|proj)-)[\w-]{16,}|` +
		`sk-[\w-]*[A-Za-z0-9]{20}[\w-]*|(?:AKIA|ASIA)[A-Z0-9]{16}\b)`),
}

// assignments find NAME=VALUE, as connection strings, URLs and options have it, and the same in
// JSON and as a flag.
var assignments = []*regexp.Regexp{
	regexp.MustCompile(`([\w.*-]+) ?= ?["'{]?([^\s;&,?="'}]+)`),
	regexp.MustCompile(`"([\w.-]+)"\s*:\s*"([^"]+)"`),
	regexp.MustCompile(`(?:^|\s)--([\w-]+) +([^\s-]\S*)`),
}

// imageDigest would pass for the host in USER:PASSWORD@HOST.
var imageDigest = regexp.MustCompile(`@sha256:[0-9a-f]+`)

// credentialsIn returns the passwords, keys and tokens that a value holds, judged by their form.
func credentialsIn(value string) []string {
	var found []string
	value = imageDigest.ReplaceAllString(value, "")
	for _, form := range credentialForms {
		for _, match := range form.FindAllStringSubmatch(value, -1) {
			found = append(found, match[1])
		}
	}
	for _, form := range assignments {
		found = append(found, assignedCredentials(form, value)...)
	}
	return found
}

// assignedCredentials returns the values that some text assigns to the names of credentials.
func assignedCredentials(form *regexp.Regexp, text string) []string {
	var found []string
	for {
		at := form.FindStringSubmatchIndex(text)
		if at == nil {
			return found
		}
		nameStart, nameEnd := at[2], at[3]
		valueStart, valueEnd := at[4], at[5]
		value := text[valueStart:valueEnd]
		if assignsCredential(text[nameStart:nameEnd], value) {
			found = append(found, value)
		}
		text = text[valueStart:] // the value may be a name in turn, as in --define=password=x
	}
}

func assignsCredential(name, value string) bool {
	switch {
	case strings.Contains(name, "*"): // *.key=01 is a colour of ls
		return false
	case strings.HasPrefix(value, "$"): // key=$1 is a line of an exported shell function
		return false
	case isPath(value):
		return false
	}
	return namesCredential(name) || name == "PWD" // ODBC's word for a password
}

// isPath reports whether a value is the absolute path of something that exists.
func isPath(value string) bool {
	if !strings.HasPrefix(value, "/") {
		return false
	}
	_, err := os.Lstat(value)
	return err == nil
}

const (
	shortestDistinct = 8  // a shorter credential turns up in other text by chance
	shortestInPath   = 20 // a shorter one, such as "postgres", turns up in paths by chance
)

var (
	// besideCredential names what goes with a credential, such as AUTH_USER. Other variables may
	// well repeat that.
	besideCredential = regexp.MustCompile(`(?i)_(USER(NAME)?|NAME|HOST|DOMAIN|TYPE|METHOD|MODE|DIR|FILE|PATH)$`)
	absolutePaths    = regexp.MustCompile(`(^|[:\s]|-[IL])/[^/:\s][^:\s]*`)
)

// repeatsAny reports whether a value has one of some credentials in it.
func repeatsAny(value string, credentials []string) bool {
	withoutPaths := absolutePaths.ReplaceAllString(value, " ")
	for _, credential := range credentials {
		if len(credential) < shortestDistinct {
			continue
		}
		searched := value
		if len(credential) < shortestInPath && value != credential {
			searched = withoutPaths
		}
		if strings.Contains(searched, credential) && !isPath(credential) {
			return true
		}
	}
	return false
}
