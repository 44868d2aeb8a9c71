package execstep

import (
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// reaching sets some variables, and returns those of them that a command gets.
func reaching(t *testing.T, variables map[string]string) (names []string) {
	for name, value := range variables {
		t.Setenv(name, value)
	}
	a := new(worker).attempt(t, map[string]any{"command": []string{"/usr/bin/env"}})
	OK(t, a.err)
	for name, value := range variables {
		if strings.Contains("\n"+a.log.String(), "\n"+name+"="+value+"\n") {
			names = append(names, name)
		}
	}
	return names
}

func TestCredentialsAreKnownByTheirNames(t *testing.T) {
	variables := map[string]string{}
	for name := range strings.FieldsSeq(`
		MY_APIKEY DB_PASS DBPASS PGPASSWORD PGPASSFILE MYSQL_PWD GITHUB_PAT GH_PAT_2 NPM_AUTH
		npm_config__auth SENTRY_DSN SESSION_COOKIE SLURM_JWT SLACK_WEBHOOK_URL SSH_AUTH_SOCK
		HF_TOKEN API_TOKENS CONDA_TOKEN GPG_PASSPHRASE apiKey dbPassOld SSHPASS LICENSEKEY
		API_KEY2 DB_PW GOOGLE_APPLICATION_CREDENTIALS DOCKER_CREDS HTTP_AUTHORIZATION KRB5CCNAME
		AWS_ACCESS_KEY_ID AWS_PROFILE MINIO_ROOT_USER TEMPORAL_TLS_CLIENT_KEY_DATA`) {
		variables[name] = "x"
	}
	Equal(t, "variables that got through", reaching(t, variables), nil)
}

func TestCredentialsAreKnownByTheirValues(t *testing.T) {
	random := strings.Repeat("a1B2c3", 6)
	Equal(t, "variables that got through", reaching(t, map[string]string{
		"DATABASE_URL": "postgres://anna:pw@db.invalid/md",
		"REDIS_URL":    "redis://:p/w@cache.invalid",
		"MAIL_URL":     "smtp://anna@lab.invalid:1234@mail.invalid",
		"https_proxy":  "anna:pw@proxy.invalid:3128",
		"ftp_proxy":    "anna:1234@proxy.invalid:3128",
		"MYSQL":        "anna:pw@tcp(db.invalid)/md",
		"ORACLE":       "jdbc:oracle:thin:anna/pw@db.invalid",
		"ODBC":         "Server=db.invalid;UID=anna;PWD=pw",
		"LIBPQ":        "host=db.invalid password='p w'",
		"AZURE":        "AccountName=md;AccountKey=abc==",
		"JAVA_OPTS":    "-Xmx1g -Dhttp.proxyPassword=pw",
		"TOOL_FLAGS":   "-v --password pw",
		"NESTED":       "--define=password=pw",
		"SETTINGS":     `{"user": "anna", "client_secret": "pw"}`,
		"SEARCH_URL":   "https://api.invalid/v1?api_key=pw",
		"BLOB_URL":     "https://blob.invalid/md?sv=1&sig=abc",
		"REMOTE":       "https://0" + random + "@git.invalid/md.git",
		"NOTIFY":       "https://hooks.slack.com/services/T0/B0/x",
		"HEADER":       "Authorization: Basic YW5uYTpwdw==",
		"DEPLOY":       "-----BEGIN OPENSSH PRIVATE" + " KEY-----\nabc\n",
		"IDENTITY":     "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln",
		"GITHUB":       "ghp_" + random,
		"HUB":          "hf_" + random,
		"MODEL_API":    "sk-" + random,
		"DB_PASS":      "correct-horse",
		"COPY":         "-pcorrect-horse",
		"BROKER":       "amqp://anna:battery-staple@mq.invalid",
		"SECOND_COPY":  "battery-staple",
	}), nil)
}

func TestTheRestOfTheEnvironmentReachesACommand(t *testing.T) {
	keys := t.TempDir()
	t.Setenv("PGPASSWORD", "postgres")
	t.Setenv("SSH_KEYS", keys)
	t.Setenv("AUTH_USER", "anna2026")
	path := "/usr/lib/postgresql/bin:/opt/python@3.9/bin:/opt/secret:" + keys + "/bin:/usr/bin:/bin"
	variables := map[string]string{
		"PATH":                     path,
		"LM_LICENSE_FILE":          "27000@a.invalid:27001@b.invalid:/opt/licence.dat:27000@c.invalid",
		"SCHROD_LICENSE_FILE":      "licence.dat:27008@a.invalid",
		"http_proxy":               "http://proxy.invalid:3128",
		"INDEX_URL":                "https://mirror.invalid:8443/npm/@scope",
		"GIT_REMOTE":               "ssh://git@git.invalid:22/md.git",
		"READ_ONLY_DB":             "mysql://anna@db.invalid:3306/md",
		"LOGNAME":                  "anna2026",
		"IMAGE":                    "gromacs:latest@sha256:0123abcd",
		"LS_COLORS":                "di=01;34:*.key=00;90:*.pat=01:",
		"CONDA_DEFAULT_ENV":        "sk-learn-experiments-of-2026",
		"SLURM_EXPORT_ENV":         "ALL,PWD=/tmp",
		"BASH_FUNC_module%%":       "() { local key=$1; }",
		"SSL_CERTIFICATE":          "-----BEGIN CERTIFICATE-----",
		"DBUS_SESSION_BUS_ADDRESS": "unix:path=/run/user/1/bus",
	}
	for name := range strings.FieldsSeq(`
		CONDA_PREFIX SLURM_JOB_ID LD_LIBRARY_PATH GMXLIB TOKENIZERS_PARALLELISM KEYBOARD PWD
		OLDPWD BYPASS_X COMPASS_HOME MONKEY GIT_AUTHOR_NAME XAUTHORITY PYTHONPATH PATTERN
		PAT_RT_PERFCTR I_MPI_PIN SALT MAX_TOKENS PASSIVE_FTP OMP_NUM_THREADS CUDA_VISIBLE_DEVICES
		XDG_SESSION_ID AWS_REGION`) {
		variables[name] = "x"
	}
	reached := reaching(t, variables)
	for name := range variables {
		Equal(t, name+" reaches the command", slices.Contains(reached, name), true)
	}
}

func TestANamedSecretIsPassedAndMasked(t *testing.T) {
	t.Setenv("DB_PASS", "correct-horse")
	t.Setenv("DATABASE_URL", "postgres://anna:battery-staple@db.invalid/md")
	t.Setenv("DEPLOY", "first line of it\nsecond line of it\n")
	t.Setenv("MY_APIKEY", "never-given")
	params := shell(`printf %s "$DB_PASS" > $LDFPG_OUT/got; echo $DEPLOY "$DATABASE_URL" "[$MY_APIKEY]"
		printf 'refused battery-staple and corr'; sleep 0.1; printf ect-horse >&2; exit 3`)
	params["secrets"] = []string{"DB_PASS", "DATABASE_URL", "DEPLOY"}
	a := new(worker).attempt(t, params)
	Refused(t, a.err, "exit status 3: refused *** and ***")
	Equal(t, "what it got", string(Read(t, a.Path("got"))), "correct-horse")
	output, note, _ := strings.Cut(a.log.String(), "\nldfpg: ")
	Equal(t, "the log", output, "*** *** *** []\nrefused *** and ***")
	Mentions(t, note, "withheld", "MY_APIKEY", "under secrets")
	Equal(t, "the note has a value", strings.Contains(note, "never-given"), false)
	Equal(t, "the note has a name that was passed", strings.Contains(note, "DB_PASS"), false)
}

func TestSecretsMustBeNamesOfVariablesThatAreSet(t *testing.T) {
	for entry, want := range map[string]string{
		"NOT_SET_ANYWHERE": "NOT_SET_ANYWHERE, which is not set",
		"A=hunter2":        "entry 1 of secrets",
	} {
		params := shell("true")
		params["secrets"] = []string{entry}
		err := new(worker).attempt(t, params).err
		Refused(t, err, want)
		Equal(t, "it is bad input", step.IsBadInput(err), true)
		Equal(t, "it shows the value", strings.Contains(err.Error(), "hunter2"), false)
	}
}
