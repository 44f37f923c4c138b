# Evaluates the Delphes card detector.tcl, and prints one setting a line:
# module, variable and value. The global settings have no module.
set card [interp create -safe]
$card eval {
  proc module {type name {body {}}} {
    namespace eval ::$name $body
    set ::${name}::ModuleType $type
  }
  proc add {name args} {
    upvar 1 $name values
    lappend values {*}$args
  }
}
if {[catch {$card eval [read [open detector.tcl]]} message]} {
  puts "** ERROR: $message"
  exit 1
}
set variables ::ExecutionPath
foreach module [$card eval {namespace children}] {
  lappend variables {*}[$card eval [list info vars ${module}::*]]
}
foreach variable $variables {
  if {[catch {$card eval [list set $variable]} value]} continue
  if {[namespace tail $variable] eq "EtaPhiBins"} {
    # A fine grid would print as 100 MB, so give only each row's number of edges.
    set value [lmap {eta edges} $value {list $eta [llength $edges]}]
  }
  set module [string trimleft [namespace qualifiers $variable] :]
  puts "$module\t[namespace tail $variable]\t[string map {\n { } \t { }} $value]"
}
