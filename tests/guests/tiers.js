// Has V8 interpret, compile, deoptimize and throw. handler() runs only once thrower() has been left.
function thrower(i) { if (i % 2) throw i; return i; }
function middle(i) { return thrower(i) + 1; }
function handler(i) { return Math.sinh(i); }
function guarded(i) { try { return middle(i); } catch (e) { return handler(i); } }
function add(a, b) { return a + b; }
function sum(count, x) { let s = 0; for (let i = 0; i < count; i++) s = add(s, x); return s; }

for (let i = 0; i < 3000; i++) guarded(i);
for (let i = 0; i < 300; i++) sum(1000, 1);
sum(10, "x");
