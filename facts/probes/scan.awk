# Compares an environment's files with the RECORD of each package. Runs in the generation's folder.
# Reads find's lines (file, bytecode, inert, unsafe, unreadable); writes tab-separated lines:
#   lock NAME VERSION             package FOLDER BYTES
#   damage FOLDER PATH FOUND WANTED                     (the first few of each package)
#   suspect FOLDER PATH HASH      right size, but written after its package was installed
#   requires FOLDER REQUIREMENT   overwrites FOLDER OTHER_FOLDER   direct FOLDER    (added packages)
#   bytecode PATH                 one of a locked package, written after we compiled it
#   headers COUNT BYTES           last; with `skipping`, what the RECORDs have in tensorflow/include
#   unsafe PATH                   unreadable PATH

BEGIN { FS = OFS = "\t"; MAX_DAMAGE = 5; MAX_SUSPECTS = 2000 }

$1 == "file" {
    size[$4] = $2
    written[$4] = $3
    if (index($4, ".dist-info/") && split($4, part, "/") == 5 && part[3] == "site-packages" && part[4] ~ /^[A-Za-z0-9].*-.*\.dist-info$/)
        site[part[4]] = part[1] "/" part[2] "/site-packages/"
    next
}
$1 == "bytecode" && $2 !~ /\.opt-|-pytest-/ {
    source = $2
    if (sub(/__pycache__\//, "", source) && sub(/\.[^.\/]*\.pyc$/, ".py", source)) { rewritten[source] = $2; rewrites++ }
}
$1 == "inert" { inert[$2] = 1 }
($1 == "unsafe" || $1 == "unreadable") && !told[$1]++ { print }

function canonical(name) {
    name = tolower(name)
    gsub(/[-_.]+/, "-", name)
    return name
}

# Splits a RECORD line into the globals path, hash and bytes. A path may be quoted and hold commas.
function parse(line, base,    count, field) {
    count = split(line, field, ",")
    if (count < 3) return 0
    hash = field[count - 1]
    bytes = field[count]
    sub(/\r$/, "", bytes)
    path = field[1]
    if (count > 3) path = substr(line, 1, length(line) - length(hash) - length(field[count]) - 2)
    if (substr(path, 1, 1) == "\"") {
        path = substr(path, 2, length(path) - 2)
        gsub(/""/, "\"", path)
    }
    path = substr(path, 1, 9) == "../../../" ? substr(path, 10) : base path
    return bytes != "" && path !~ /\.pyc$/
}

function check_locked(folder,    record, line, column, last, total, installed) {
    record = site[folder] folder "/RECORD"
    if (!(record in size) || size[record] == 0) {
        print "damage", folder, record, record in size ? 0 : "missing", ""
        print "package", folder, 0
        return
    }
    installed = written[record] + 0
    while ((getline line < record) > 0) {
        if (skipping && substr(line, 1, 19) == "tensorflow/include/") {
            last = split(line, column, ",")
            bytes = column[last]
            if (bytes ~ /^[0-9]/) { total += bytes; header_bytes += bytes; header_count++ }
            continue
        }
        if (!parse(line, site[folder])) continue
        total += bytes
        if (added_count) { owner[path] = folder; expected[path] = hash }
        if (rewrites && path in rewritten && !told["bytecode"]++) print "bytecode", rewritten[path]
        if (path in inert) print "damage", folder, path, "inert", ""
        else if (path in size && size[path] == bytes && written[path] + 0 <= installed) sound[path] = 1
        else doubt[++doubts] = folder "\t" path "\t" bytes "\t" hash
    }
    close(record)
    print "package", folder, sprintf("%.0f", total)
}

function describe_added(folder,    file, line, total) {
    file = site[folder] folder "/RECORD"
    while (file in size && (getline line < file) > 0) {
        if (!parse(line, site[folder])) continue
        total += bytes
        # Packages share scripts and a namespace's __init__.py without harm.
        if (path in owner && path !~ /^bin\// && path !~ /\/__init__\.py$/ && expected[path] != hash && !clash[folder, owner[path]]++)
            print "overwrites", folder, owner[path]
    }
    close(file)
    print "package", folder, sprintf("%.0f", total)
    file = site[folder] folder "/METADATA"
    while (file in size && (getline line < file) > 0 && line !~ /^\r?$/)
        if (sub(/^Requires-Dist: */, "", line)) print "requires", folder, line
    close(file)
    # Conda's packages name the folder that they were built in.
    file = site[folder] folder "/INSTALLER"
    if (!(file in size) || (getline line < file) <= 0) line = ""
    close(file)
    if ((site[folder] folder "/direct_url.json") in size && line !~ /^conda/) print "direct", folder
}

END {
    while ("requirements.lock" in size && (getline line < "requirements.lock") > 0)
        if (line ~ /^[A-Za-z0-9][A-Za-z0-9._-]*==/) {
            split(line, part, /==|[ ;]/)
            locked[canonical(part[1])] = 1
            print "lock", canonical(part[1]), part[2]
        }
    for (folder in site)
        if (!(canonical(substr(folder, 1, index(folder, "-") - 1)) in locked)) { added[folder] = 1; added_count++ }
    for (folder in site) if (!(folder in added)) check_locked(folder)
    for (folder in added) describe_added(folder)

    # A file that two packages install is sound if it is either one's.
    for (i = 1; i <= doubts; i++) {
        split(doubt[i], part, "\t")
        folder = part[1]; path = part[2]
        if (path in sound) continue
        found = path in size ? size[path] : "missing"
        if (found == part[3] && suspects++ < MAX_SUSPECTS) print "suspect", folder, path, part[4]
        else if (damaged[folder]++ < MAX_DAMAGE || index(path, folder)) print "damage", folder, path, found, part[3]
    }
    printf "headers\t%d\t%.0f\n", header_count, header_bytes
}
