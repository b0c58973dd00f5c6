;; The CPU's side of the routing benchmark, at any size: the baseline's three loops, written apart from it.
(module
  (memory (export "memory") 4096)

  (func (export "elementwise") (param $a i32) (param $b i32) (param $out i32) (param $bytes i32) (local $at i32)
    (loop $next
      (v128.store (i32.add (local.get $out) (local.get $at))
        (f32x4.add
          (v128.load (i32.add (local.get $a) (local.get $at)))
          (v128.load (i32.add (local.get $b) (local.get $at)))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $bytes)))))

  ;; Leaves four partial sums.
  (func (export "reduction") (param $a i32) (param $unused i32) (param $out i32) (param $bytes i32)
    (local $end i32) (local $w v128) (local $x v128) (local $y v128) (local $z v128)
    (local.set $end (i32.add (local.get $a) (local.get $bytes)))
    (loop $next
      (local.set $w (f32x4.add (local.get $w) (v128.load (local.get $a))))
      (local.set $x (f32x4.add (local.get $x) (v128.load offset=16 (local.get $a))))
      (local.set $y (f32x4.add (local.get $y) (v128.load offset=32 (local.get $a))))
      (local.set $z (f32x4.add (local.get $z) (v128.load offset=48 (local.get $a))))
      (br_if $next (i32.lt_u (local.tee $a (i32.add (local.get $a) (i32.const 64))) (local.get $end))))
    (v128.store (local.get $out)
      (f32x4.add (f32x4.add (local.get $w) (local.get $x)) (f32x4.add (local.get $y) (local.get $z)))))

  ;; Square matrices with rows of $row bytes. Four rows of B at a time are added into a row of the output.
  (func (export "matmul") (param $a i32) (param $b i32) (param $out i32) (param $row i32)
    (local $i i32) (local $k i32) (local $j i32) (local $from i32) (local $to i32)
    (local $w v128) (local $x v128) (local $y v128) (local $z v128)
    (loop $rows
      (memory.fill (local.get $out) (i32.const 0) (local.get $row))
      (local.set $k (i32.const 0))
      (loop $depth
        (local.set $w (v128.load32_splat (local.get $a)))
        (local.set $x (v128.load32_splat offset=4 (local.get $a)))
        (local.set $y (v128.load32_splat offset=8 (local.get $a)))
        (local.set $z (v128.load32_splat offset=12 (local.get $a)))
        (local.set $j (i32.const 0))
        (loop $columns
          (local.set $from
            (i32.add (i32.add (local.get $b) (local.get $j))
              (i32.mul (i32.shr_u (local.get $k) (i32.const 2)) (local.get $row))))
          (local.set $to (i32.add (local.get $out) (local.get $j)))
          (v128.store (local.get $to)
            (f32x4.add (v128.load (local.get $to))
              (f32x4.add
                (f32x4.add
                  (f32x4.mul (local.get $w) (v128.load (local.get $from)))
                  (f32x4.mul (local.get $x) (v128.load (local.tee $from (i32.add (local.get $from) (local.get $row))))))
                (f32x4.add
                  (f32x4.mul (local.get $y) (v128.load (local.tee $from (i32.add (local.get $from) (local.get $row)))))
                  (f32x4.mul (local.get $z) (v128.load (i32.add (local.get $from) (local.get $row))))))))
          (br_if $columns (i32.lt_u (local.tee $j (i32.add (local.get $j) (i32.const 16))) (local.get $row))))
        (local.set $a (i32.add (local.get $a) (i32.const 16)))
        (br_if $depth (i32.lt_u (local.tee $k (i32.add (local.get $k) (i32.const 16))) (local.get $row))))
      (local.set $out (i32.add (local.get $out) (local.get $row)))
      (br_if $rows (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 4))) (local.get $row))))))
